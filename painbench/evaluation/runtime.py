"""The resources that all stages of an evaluation share."""

import os
import platform
from dataclasses import dataclass

from painbench._utils.hashing import digest
from painbench._utils.progress import Progress
from painbench.cache.source_hashing import SourceHasher
from painbench.cache.store import Cache
from painbench.core.specs import Featurizer, Model
from painbench.registry.component import Component


@dataclass(frozen=True, kw_only=True)
class Runtime:
    cache: Cache
    hasher: SourceHasher
    progress: Progress
    thread_count: int
    device: str


def find_hardware(runtime: Runtime, component: Component[Model] | Component[Featurizer]) -> tuple[str, ...]:
    """Return (device, precision), or () if undeclared. Detection imports torch, so it is cached until a reboot."""
    if not component.spec.hardware:
        return ()
    import psutil

    machine = platform.node(), psutil.boot_time(), os.environ.get("CUDA_VISIBLE_DEVICES")
    key = digest(component.spec.name, runtime.hasher.compute_key(component.origin.module), runtime.device, machine)
    hardware = runtime.cache.read("hardware", key)
    if not hardware:
        with component.wrap_plugin_errors():
            hardware = component.spec.hardware(runtime.device)
        runtime.cache.write("hardware", key, hardware)
    return tuple(hardware)
