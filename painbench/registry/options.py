"""Parses, validates and formats `NAME:key=value,key=value`, the option syntax of the command line and the pages."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import file_digest
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints

from painbench._utils.errors import UsageError, suggest
from painbench._utils.hashing import digest

if TYPE_CHECKING:
    from pydantic import TypeAdapter

SubjectList = Annotated[tuple[str, ...], "subjects"]
"""The annotation of an option that lists subject IDs. Records and pages show only their count and digest."""

REQUIRED = inspect.Parameter.empty
_OPTION_SEPARATOR = re.compile(r",(?=\s*[A-Za-z_][\w-]*\s*=)")
_LIST_SEPARATOR = re.compile(r"(?<!\\)\+")
_EMPTY_VALUES: tuple[object, ...] = (None, (), [], "")


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any

    @property
    def _types(self) -> list[Any]:
        return list(_unwrap_annotation(self.annotation))

    @property
    def is_list(self) -> bool:
        return any((get_origin(hint) or hint) in (list, tuple, Sequence) for hint in self._types)

    @property
    def choices(self) -> list[str]:
        choices = []
        for outer_hint in self._types:
            for hint in (outer_hint, *get_args(outer_hint)):
                if get_origin(hint) is Literal:
                    choices += [str(choice) for choice in get_args(hint)]
        return list(dict.fromkeys(choices))

    @property
    def is_subject_list(self) -> bool:
        return SubjectList in self._types

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        from pydantic import ConfigDict, TypeAdapter

        return TypeAdapter(self.annotation, config=ConfigDict(allow_inf_nan=False))

    def parse_value(self, text: str) -> Any:
        if not self.is_list:
            return self._adapter.validate_python(text)
        items = [item.strip().replace("\\+", "+") for item in _LIST_SEPARATOR.split(text) if item.strip()]
        return self._adapter.validate_python(items)

    def format_value(self, value: Any) -> str:
        """Format `value` in command-line syntax, with subject IDs and paths redacted."""
        if value and self.is_subject_list:
            return f"{len(value)}-SUBJECTS-{digest(sorted(value))[:8]}"
        return _format_value(value)


@dataclass(frozen=True)
class Options:
    values: Mapping[str, Any]
    """The value of every option, including defaults."""
    changed: Mapping[str, str]
    """The formatted values that differ from their defaults."""
    shown: Mapping[str, str]
    """The formatted values that are not empty."""

    @property
    def names_files(self) -> bool:
        """Whether any value is or contains a path."""
        for value in self.values.values():
            items = value if isinstance(value, list | tuple) else [value]
            if any(isinstance(item, Path) for item in items):
                return True
        return False

    def get_cache_key(self) -> object:
        """Return the values for a cache key, with each file replaced by the digest of its content."""
        return {name: _compute_value_key(value) for name, value in self.values.items()}


def inspect_options(function: Callable[..., Any]) -> dict[str, Option]:
    """Return the keyword-only parameters of `function`, except those that a `partial` binds."""
    bound_keywords = function.keywords if isinstance(function, partial) else {}
    unwrapped_function = inspect.unwrap(getattr(function, "func", function))
    namespace = getattr(unwrapped_function, "__globals__", {})
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    options = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY or name in bound_keywords:
            continue
        annotation = parameter.annotation
        if annotation is parameter.empty:
            annotation = str if parameter.default in (REQUIRED, None) else type(parameter.default)
        # Resolve each annotation separately, because the others may use names imported under TYPE_CHECKING.
        annotated_object = SimpleNamespace(__annotations__={name: annotation})
        hints = get_type_hints(annotated_object, namespace, include_extras=True)
        options[name] = Option(name, hints[name], parameter.default)
    return options


def split_request(request: str) -> tuple[str, dict[str, str]]:
    """Parse `NAME:key=value,key=value` into the name and the unconverted options."""
    name, _, options_text = request.partition(":")
    pairs = _OPTION_SEPARATOR.split(options_text) if options_text.strip() else []
    raw_options: dict[str, str] = {}
    remedy = "Write NAME:key=value,key=value."
    for pair in pairs:
        key, equals_sign, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals_sign:
            raise UsageError(f"Cannot parse {request}: {pair!r} has no value.", remedy=remedy)
        if key in raw_options:
            raise UsageError(f"Cannot parse {request}: {key} is given twice.", remedy=remedy)
        raw_options[key] = value.strip()
    return name.strip(), raw_options


def format_options(options: Mapping[str, str]) -> str:
    """Return `key=value,key=value`. Ids hash this text, so the format must not change."""
    return ",".join(f"{key}={value}" for key, value in options.items())


def join_request(name: str, options: Mapping[str, str]) -> str:
    """Return `NAME:key=value,key=value`, or `NAME` if there are no options."""
    return f"{name}:{format_options(options)}" if options else name


def bind_options(component_name: str, known_options: Mapping[str, Option], raw_options: Mapping[str, str]) -> Options:
    """Convert and validate `raw_options`, and use the defaults for the other options."""
    _validate_option_names(component_name, known_options, raw_options)
    values = {}
    changed = {}
    shown = {}
    for name, option in known_options.items():
        is_given = name in raw_options
        value = _parse_option(component_name, option, raw_options[name]) if is_given else option.default
        values[name] = value
        text = option.format_value(value)
        if value not in _EMPTY_VALUES:
            shown[name] = text
        if is_given and (option.default is REQUIRED or text != option.format_value(option.default)):
            changed[name] = text
    return Options(values=values, changed=changed, shown=shown)


def _validate_option_names(
    component_name: str, known_options: Mapping[str, Option], raw_options: Mapping[str, str]
) -> None:
    for name in raw_options:
        if name not in known_options:
            raise UsageError(f"{component_name} has no option {name}.", remedy=suggest(name, known_options))
    required_names = [name for name, option in known_options.items() if option.default is REQUIRED]
    missing_names = [name for name in required_names if name not in raw_options]
    if missing_names:
        example = join_request(component_name, {**raw_options, **dict.fromkeys(missing_names, "VALUE")})
        message = f"{component_name} needs a value for {' and '.join(missing_names)}."
        raise UsageError(message, remedy=f"Write {example}.")


def _parse_option(component_name: str, option: Option, text: str) -> Any:
    from pydantic import ValidationError

    message = f"{component_name} cannot take {option.name}={text}."
    try:
        value = option.parse_value(text)
    except ValidationError as error:
        causes = dict.fromkeys(details["msg"] for details in error.errors())
        reason = "; or ".join(causes) + "."
        raise UsageError(message, reason, f"List its options with: painbench list all {component_name}") from None
    if isinstance(value, Path) and not value.is_file():
        raise UsageError(message, "There is no such file.", "Check the path.")
    return value


def _unwrap_annotation(annotation: Any) -> Iterator[Any]:
    """Yield `annotation`, and recursively the types inside an alias, `Annotated` or a union."""
    yield annotation
    if isinstance(annotation, TypeAliasType):
        yield from _unwrap_annotation(annotation.__value__)
    elif get_origin(annotation) is Annotated:
        yield from _unwrap_annotation(get_args(annotation)[0])
    elif get_origin(annotation) is Union:
        for member in get_args(annotation):
            yield from _unwrap_annotation(member)


def _format_value(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return repr(value).removesuffix(".0")
        case Path():
            return "PATH"
        case list() | tuple():
            return "+".join(_format_value(item).replace("+", "\\+") for item in value)
        case re.Pattern():
            return str(value.pattern)
    return str(getattr(value, "value", value))  # an enum member is formatted as its value


def _compute_value_key(value: Any) -> object:
    if isinstance(value, Path) and value.is_file():
        with value.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    if isinstance(value, list | tuple):
        return [_compute_value_key(item) for item in value]
    return _format_value(value)
