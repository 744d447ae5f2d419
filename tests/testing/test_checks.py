import pytest

from painbench import Session
from painbench.testing import checks_for
from painbench_deep.architectures import ARCHITECTURES
from tests import sample_data

# Options that are required, or that shorten the checks.
OPTIONS_BY_NAME = {"leave-group-out": ":by=site", "random-forest": ":trees=10", "gradient-boosting": ":trees=30"}
# These share the builder and trainer of lenet, and their checks take hours on a CPU.
# tests/plugins/deep trains each of them for one step.
LARGE_MODELS = {*ARCHITECTURES, "timm"} - {"lenet"}
SLOW_COMPONENTS = {"gradient-boosting", "fusion", "cnn1d", "lenet", "lstm", "embedding"}
SLOW_KINDS = {"datasets", "analyses"}
EXPECTED_SKIPS = {
    "dummy": {"planted-signal-is-learnt"},
    "ridge": {"missing-class-is-survived"},
    # These have no synthetic dataset.
    **dict.fromkeys(
        ["table", "manifest", "shock-scr", "stress-predict"],
        frozenset(["stand-in-loads", "stand-in-loads-the-same-way-twice"]),
    ),
    # These need more than the check's feature table.
    **dict.fromkeys(
        ["ablation", "agreement", "episodes", "thresholds", "self-report"],
        frozenset(["page-is-written-and-names-no-subject"]),
    ),
}
BUILT_IN_COMPONENTS = (
    Session(quiet=True).installed().query("package.str.startswith('painbench ')").drop_duplicates("name")
)
VALID_MODEL_METHODS = {
    "fit": "self.low, self.high = (labels[(inputs[:, 0] > self.cut) == is_high] for is_high in (False, True))",
    "predict": "return np.where(inputs[:, 0] > self.cut, *(np.bincount(y).argmax() for y in (self.high, self.low)))",
}
DATASET_PLUGIN_TEMPLATE = """
    import pandas as pd

    def write_dataset(directory, subject_count, full_size):
        (directory / "values.txt").write_text({content})

    def load_samples(source):
        value = float(source.files()[0].read())
        return Samples(pd.DataFrame({{"sample": ["a"]}}), Target([0], ("x", "y")), [Table(np.full((1, 1), value))])

    @hookimpl
    def painbench_datasets():
        return [Dataset("mine", [Task("task", load_samples)], synthesize=write_dataset)]
    """


def get_failed_checks(cli, plugin_file):
    lines = cli("check mine --plugin", plugin_file, status=1).out.splitlines()
    return {line.split()[-1] for line in lines if line.startswith("failed")}


def format_hook(kind, spec_expression):
    return f"@hookimpl\ndef painbench_{kind}(): return [{spec_expression}]"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if kind in SLOW_KINDS or name in SLOW_COMPONENTS else [])
        for kind, name in BUILT_IN_COMPONENTS[["kind", "name"]].to_numpy()
        if name not in LARGE_MODELS
    ],
)
def test_built_in_component_passes_applicable_checks(name):
    verdicts = {str(check): check.get_verdict() for check in checks_for(name + OPTIONS_BY_NAME.get(name, ""))}
    assert verdicts
    failures = {check: message for check, (verdict, message) in verdicts.items() if verdict == "failed"}
    assert not failures
    skipped_checks = {check.rpartition(" ")[2] for check, (verdict, _) in verdicts.items() if verdict == "skipped"}
    assert skipped_checks == EXPECTED_SKIPS.get(name, set())


def test_skipped_check_is_reported_with_reason(cli):
    assert "skipped dummy: planted-signal-is-learnt\n        A baseline is not expected" in cli("check dummy").out
    assert "The dataset has no synthetic version." in cli("check table").out


def test_valid_model_passes_every_check(cli):
    plugin_file = sample_data.write_model_plugin(**VALID_MODEL_METHODS)
    assert cli("check mine --plugin", plugin_file).out.endswith("6 passed.\n")


@pytest.mark.parametrize(
    ("check_name", "method_name", "defect_template"),
    [
        (
            "same-seed-gives-same-output",
            "fit",
            "{}; self.predict_proba = lambda x: np.random.default_rng().uniform(0, 1e-3, (len(x), 2))",
        ),
        ("inputs-are-left-unchanged", "fit", "{}; inputs -= 1"),
        ("prediction-ignores-other-test-rows", "predict", "self.cut = inputs[:, 0].mean(); {}"),
        ("planted-signal-is-learnt", "predict", "return np.zeros(len(inputs))"),
        ("shuffled-labels-give-chance", "predict", "return (inputs[:, 0] > 3) * max(self.high)"),
        ("missing-class-is-survived", "fit", "labels = np.unique(labels, return_inverse=True)[1]; {}"),
    ],
)
def test_model_defect_fails_exactly_one_check(cli, check_name, method_name, defect_template):
    methods = VALID_MODEL_METHODS | {method_name: defect_template.format(VALID_MODEL_METHODS[method_name])}
    assert get_failed_checks(cli, sample_data.write_model_plugin(**methods)) == {check_name}


@pytest.mark.parametrize(
    ("check_name", "plugin_source"),
    [
        (
            "row-depends-on-its-own-item-alone",
            format_hook("featurizers", "Featurizer('mine', lambda t: Table(t.values - t.values.mean(0)), 'table')"),
        ),
        (
            "claim-holds",
            format_hook(
                "protocols", "Protocol('mine', lambda index: [Fold.testing_on(index['stratum'])], 'subject', '')"
            ),
        ),
        (
            "same-input-gives-same-folds",
            format_hook(
                "protocols",
                "Protocol('mine', lambda i: [Fold.testing_on(i.subject == s) for s in set(i.subject)], 'subject', '')",
            ),
        ),
        ("stand-in-loads", DATASET_PLUGIN_TEMPLATE.format(content="'text'")),
        ("stand-in-loads-the-same-way-twice", DATASET_PLUGIN_TEMPLATE.format(content="str(time.time())")),
        (
            "page-is-written-and-names-no-subject",
            format_hook("analyses", "Analysis('mine', lambda s, r: [Section('Subjects', [r.load(s).samples.index])])"),
        ),
    ],
)
def test_check_detects_defect_in_non_model_plugin(cli, check_name, plugin_source, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    assert check_name in get_failed_checks(cli, sample_data.write_plugin(plugin_source))
