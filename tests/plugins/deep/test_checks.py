"""`painbench check` builds a network in the same way as a run, but with fewer epochs."""

import pytest

from painbench.testing import checks_for
from tests import sample_data

PLUGIN_TEMPLATE = """
    class SpyModel:
        def __init__(self, context, size, epochs):
            self.precision = context.precision
            self.size = size
            self.epochs = epochs

        def fit(self, inputs, labels):
            print(self.precision, self.size, self.epochs, {size_expression})

        def predict(self, inputs):
            is_bright = inputs[np.arange(len(inputs))].mean((1, 2, 3)) > 105
            return is_bright & (self.epochs >= {min_epochs})

    def build_model(context, *, size: int = 100, epochs: int = 50):
        return SpyModel(context, size, epochs)

    @hookimpl
    def painbench_models():
        options = dict(accepts=("images",), features="pixels:size=$size", hardware=lambda _: ("cpu", "bfloat16"))
        return [Model("spy", build_model, lazy=True, **options)]
    """


def run_learning_check(model="spy", min_epochs=1, size_expression="inputs[[0]].shape[1]"):
    source = PLUGIN_TEMPLATE.format(min_epochs=min_epochs, size_expression=size_expression)
    checks = checks_for(model, plugins=[sample_data.write_plugin(source)])
    return next(check for check in checks if "planted" in str(check)).get_verdict()


@pytest.mark.parametrize(
    ("model", "min_epochs", "expected_fits"),
    [
        ("spy", 1, ["bfloat16 96 3 96"]),
        ("spy", 10, ["bfloat16 96 3 96", "bfloat16 96 50 96"]),
        ("spy:size=104,epochs=7", 1, ["bfloat16 104 7 104"]),
    ],
)
def test_check_reduces_epochs_unless_model_needs_more_or_user_sets_them(capsys, model, min_epochs, expected_fits):
    assert run_learning_check(model, min_epochs) == ("passed", "")
    assert capsys.readouterr().out.splitlines() == expected_fits


def test_check_fails_if_lazy_model_uses_array_attributes():
    verdict, message = run_learning_check(size_expression="inputs.shape[1]")
    assert verdict == "failed"
    assert "no attribute 'shape'" in message
