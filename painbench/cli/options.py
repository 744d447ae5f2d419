"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

DEFAULT_OUTPUT_DIRECTORY = Path("leaderboards")

DatasetName = Annotated[str, Option("--dataset", metavar="NAME", help="The dataset, such as biovid:channels=gsr.")]
OptionalDatasetName = Annotated[str | None, Option("--dataset", metavar="NAME", help="The dataset, such as biovid.")]
TaskName = Annotated[str | None, Option("--task", metavar="NAME", help="The task. Default: the dataset's first task.")]
TaskNames = Annotated[
    list[str] | None, Option("--task", metavar="NAME", help="The task. Repeatable. Default: the dataset's first task.")
]
DataPath = Annotated[
    Path | None,
    Option("--data", metavar="PATH", help="The path of the data. Default: $PAINBENCH_DATA/NAME, then ./data/NAME."),
]
Synthetic = Annotated[bool, Option("--synthetic", help="Use the synthetic dataset instead of the real data.")]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Exclude unreadable files. The results go on a separate leaderboard.")
]

ProtocolName = Annotated[str, Option("--protocol", metavar="NAME", help="The evaluation protocol, such as loso.")]
ProtocolNames = Annotated[
    list[str] | None, Option("--protocol", metavar="NAME", help="The evaluation protocol, such as loso. Repeatable.")
]
ModelNames = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME", help="The model. Repeatable. Default: the dataset's default models."),
]
FeaturizerName = Annotated[
    str | None, Option("--features", metavar="NAME", help="The featurizer, such as statistical.")
]
FeaturizerNames = Annotated[
    list[str] | None, Option("--features", metavar="NAME", help="The featurizer, such as statistical. Repeatable.")
]
Normalize = Annotated[
    Literal["subject"] | None,
    Option("--normalize", help="Z-score features within each subject. This adds a caveat to the leaderboard."),
]

Jobs = Annotated[int | None, Option("--jobs", min=1, metavar="N", help="The number of CPU cores to use. Default: all.")]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], Option("--device", help="The device for models that support an accelerator.")
]
Cluster = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Fit the folds on this Dask scheduler's workers.")
]
PluginFiles = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load a plugin that is not installed. Repeatable.")
]

OutputDirectory = Annotated[Path, Option("--out", metavar="DIR", help="The directory of records and pages.")]
AsJson = Annotated[bool, Option("--json", help="Print only the results, as JSON.")]
