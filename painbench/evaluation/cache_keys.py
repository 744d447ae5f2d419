"""The parts of cache keys and records that identify a plugin's code."""

from collections.abc import Sequence
from hashlib import sha256
from io import BytesIO
from types import FunctionType

from painbench._utils.hashing import digest
from painbench.cache.source_hashing import SourceHasher, is_user_module
from painbench.registry.component import Component, Spec


def compute_component_key(component: Component[Spec], hasher: SourceHasher) -> str:
    return digest(component.spec.name, component.options.get_cache_key(), hasher.compute_key(component.origin.module))


def compute_source_digest(components: Sequence[Component[Spec]], hasher: SourceHasher) -> str:
    """Return a record's `code` field, from its model and its featurizer."""
    return digest([hash_own_source(component, hasher) for component in components])[:12]


def hash_own_source(component: Component[Spec], hasher: SourceHasher) -> str:
    """Hash only the plugin's own code, so that upgrading a library does not change the result."""
    if component.origin.module:
        return hasher.hash_own_source(component.origin.module)
    from cloudpickle import Pickler

    modules: set[str] = set()

    class ModuleRecorder(Pickler):
        def persistent_id(self, value: object) -> None:
            if isinstance(value, type | FunctionType):
                modules.add(str(value.__module__))

    # An estimator is identified by its instance, wherever its factory is defined. A pickle holds only the
    # names of imported classes and functions, so their source is hashed too.
    buffer = BytesIO()
    ModuleRecorder(buffer).dump(getattr(component.function, "prototype", component.function))
    source_digests = [hasher.hash_own_source(module) for module in sorted(modules) if is_user_module(module)]
    return digest(sha256(buffer.getvalue()).hexdigest(), source_digests)
