"""Small datasets and plugins that several tests share."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from painbench import Dataset, Samples, Task

TABLE = "table:subject=person,label=pain,trial=each-row,classes=no+yes"


def create_table(subjects=8, trials=12, effect=1.5, seed=0):
    """Two features, of which `signal` depends on the label. Rows are sorted by class, as real tables often are."""
    rng = np.random.RandomState(seed)
    rows = []
    for subject_index in range(subjects):
        for label in sorted(np.arange(trials) % 2):
            signal = round(rng.normal(effect * label), 4)
            noise = round(rng.normal(), 4)
            rows.append((f"p{subject_index:02}", "yes" if label else "no", signal, noise))
    return pd.DataFrame(rows, columns=["person", "pain", "signal", "noise"])


def save_table(frame=None, name="table.csv"):
    if frame is None:
        frame = create_table()
    frame.to_csv(name, index=False)
    return Path(name)


def run_table(cli, *arguments, protocol="loso", data="table.csv", dataset=TABLE, status=0):
    if data == "table.csv" and not Path(data).exists():
        save_table()
    return cli("run --json --dataset", dataset, "--data", data, "--protocol", protocol, *arguments, status=status)


def load_samples(session, index, target, inputs, **task_options):
    """Load in-memory samples as a dataset."""
    kind = task_options.pop("kind", target.kind if target else None)
    task = Task("toy", lambda _: Samples(pd.DataFrame(index), target, inputs), kind=kind, **task_options)
    return session.load(Dataset("toy", [task]), data=".")


def write_plugin(source, name="mine.py"):
    header = "import os, time\nimport numpy as np\nfrom painbench import *\n"
    Path(name).write_text(header + textwrap.dedent(source))
    return Path(name)


def write_model_plugin(predict="return (inputs[:, 0] > self.cut).astype(int)", fit="pass", name="mine", file="mine.py"):
    """Write a model that by default thresholds the first feature at its training mean."""
    source = f"""
        class Mine:
            def __init__(self, context):
                self.context = context

            def fit(self, inputs, labels):
                self.cut = inputs[:, 0].mean()
                {fit}
                return self

            def predict(self, inputs):
                {predict}

        def build(context, *, size: int = 1):
            return Mine(context)

        @hookimpl
        def painbench_models():
            return [Model({name!r}, build)]
        """
    return write_plugin(source, file)


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}
