"""Options are parsed, validated and formatted according to their annotations."""

from pathlib import Path
from typing import Annotated, Literal

import pytest
from annotated_types import Ge
from hypothesis import given
from hypothesis import strategies as st

from painbench import UsageError
from painbench.registry.options import bind_options, format_options, inspect_options, join_request, split_request


def build_example(
    positional,
    *,
    count: Annotated[int, Ge(1)] = 5,
    rate: float = 0.5,
    label: str = "",
    names: tuple[str, ...] = (),
    side: Literal["left", "right"] = "left",
    fast: bool = False,
    file: Path | None = None,
    untyped=3,
): ...


def parse_options(request):
    name, raw_options = split_request(request)
    return bind_options(name, inspect_options(build_example), raw_options)


@pytest.mark.parametrize(
    ("text", "expected_values"),
    [
        ("count=7,fast=true, rate = 1e-3", {"count": 7, "fast": True, "rate": 0.001}),
        ("label=Pain (0,10),count=2", {"label": "Pain (0,10)", "count": 2}),
        (r"label=^(\d+)_\w{1,3}:x", {"label": r"^(\d+)_\w{1,3}:x"}),
        (r"names=gsr+ecg+a\+b", {"names": ("gsr", "ecg", "a+b")}),
        ("untyped=4", {"untyped": 4}),
    ],
)
def test_options_are_converted_by_their_annotations(text, expected_values):
    assert parse_options(f"x:{text}").values.items() >= expected_values.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cuont=2", "Did you mean count"),
        ("count=0", "greater than or equal to 1"),
        ("count=many", "valid integer"),
        ("rate=nan", "finite"),
        ("side=up", "'left' or 'right'"),
        ("count", "has no value"),
        ("count=1,count=2", "given twice"),
        ("file=nowhere.txt", "no such file"),
        ("positional=1", "has no option positional"),
    ],
)
def test_invalid_option_raises_usage_error_with_cause(text, message):
    with pytest.raises(UsageError, match=message):
        parse_options(f"x:{text}")


def test_explicit_default_equals_omitted_option():
    assert parse_options("x:count=5,rate=.50,fast=no") == parse_options("x")


option_strings = st.text("ab +,(:)", min_size=1).map(str.strip).filter(bool)


@given(st.integers(1, 99), st.floats(-9, 9), option_strings, st.lists(option_strings, max_size=3))
def test_formatted_options_round_trip(count, rate, label, names):
    names_text = "+".join(name.replace("+", r"\+") for name in names)
    options = parse_options(f"x:count={count},rate={rate},label={label},names={names_text}")
    assert options.values["names"] == tuple(names)
    assert parse_options(join_request("x", options.changed)).values == options.values


@pytest.mark.parametrize(
    ("options", "expected_options", "expected_request"),
    [({}, "", "x"), ({"rate": "2", "names": "gsr+ecg"}, "rate=2,names=gsr+ecg", "x:rate=2,names=gsr+ecg")],
)
def test_options_are_formatted_in_insertion_order(options, expected_options, expected_request):
    assert format_options(options) == expected_options
    assert join_request("x", options) == expected_request


def test_options_support_type_aliases_and_unresolvable_positional_annotations():
    type Sides = tuple[Literal["left", "right"], ...]

    def build_model(context: NotImported, *, sides: Sides = (), count: Annotated[int, Ge(1)] = 1) -> NotImported: ...  # noqa: F821

    known_options = inspect_options(build_model)
    options = bind_options("x", known_options, {"sides": "left+right", "count": "2"})
    assert options.values == {"sides": ("left", "right"), "count": 2}
    assert known_options["sides"].choices == ["left", "right"]
    with pytest.raises(UsageError):
        bind_options("x", known_options, {"count": "0"})
