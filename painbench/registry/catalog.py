"""Describes the installed components. It does not import pandas, so that `painbench list` starts quickly."""

import os
import re
from pathlib import Path
from typing import Any

from painbench.core.specs import Dataset
from painbench.registry.component import Component, Spec
from painbench.registry.options import REQUIRED, Option, format_options
from painbench.registry.registry import KINDS, Registry


def list_data_locations(dataset_name: str) -> list[Path]:
    """Return the paths that are searched, in order, if --data is not given."""
    roots = (os.environ.get("PAINBENCH_DATA"), "data")
    return [Path(root, dataset_name) for root in roots if root]


def describe_components(registry: Registry) -> list[dict[str, Any]]:
    return [
        {"kind": kind_name, **describe_component(component)}
        for kind_name, kind in KINDS.items()
        for component in registry.list_components(kind)
    ]


def describe_component(component: Component[Spec]) -> dict[str, Any]:
    spec = component.spec
    return {
        "name": spec.name,
        "package": str(component.origin),
        "summary": re.sub(r"\$(\w+)", lambda match: match[1].upper(), spec.summary),  # a protocol's $by becomes BY
        "options": [_format_option_usage(option) for option in component.known_options.values()],
        "data": _describe_data_location(spec) if isinstance(spec, Dataset) else None,
    }


def _format_option_usage(option: Option) -> str:
    default_text = "REQUIRED" if option.default is REQUIRED else option.format_value(option.default)
    usage = format_options({option.name: default_text or "…"})
    if not option.choices:
        return usage
    separator = "+" if option.is_list else "|"
    return f"{usage} ({separator.join(option.choices)})"


def _describe_data_location(dataset: Dataset) -> str:
    for path in list_data_locations(dataset.name):
        if path.exists():
            return f"found at {path}"
    if dataset.download:
        return "downloads on first use"
    if dataset.synthesize:
        return "not found; pass --data or --synthetic"
    return "not found; pass --data"
