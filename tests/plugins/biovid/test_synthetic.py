import shutil
from pathlib import Path

import pandas as pd


def test_default_run_succeeds_and_marks_every_page_as_synthetic(cli):
    run = cli("run --json --dataset biovid --synthetic --protocol loso")
    leaderboard = run.boards[0]
    assert (leaderboard["synthetic"], leaderboard["subjects"], leaderboard["samples"], leaderboard["folds"]) == (
        True,
        12,
        480,
        12,
    )
    assert all(0.6 < run.score(model) < 0.9 for model in run.rows.keys() - {"dummy"})
    assert leaderboard["page"].startswith("leaderboards/synthetic/biovid/")
    assert all("SYNTHETIC DATA" in page.read_text() for page in Path("leaderboards").rglob("*.md"))


def test_response_increases_with_level(session):
    def compute_auc(level):
        data = session.load("biovid", task=f"bl1-vs-pa{level}", synthetic=True)
        return session.evaluate(data, "loso", "logistic").scores.set_index("model")["auc"]["logistic"]

    assert compute_auc(1) + 0.05 < compute_auc(3) < compute_auc(4) + 0.02


def test_output_has_real_layout_and_stays_marked_after_move(cli, session):
    cli("synthesize biovid:part=b output --subjects 1")
    index = pd.read_csv("output/PartB/starting_point/samples.csv", sep="\t")
    assert index["class_name"].value_counts().to_dict() == dict.fromkeys(["BL1", "PA1", "PA2", "PA3", "PA4"], 20)
    assert ((index["sample_name"].str[-3:].astype(int) > 80) == (index["class_name"] == "BL1")).all()
    subject, sample = index.loc[0, ["subject_name", "sample_name"]]
    trial = pd.read_csv(f"output/PartB/biosignals_raw/{subject}/{sample}_bio.csv", sep="\t")
    assert (trial.shape, set(trial["time"].diff().dropna())) == ((2816, 6), {1953, 1954})
    shutil.move("output/PartB/biosignals_filtered", "biosignals_filtered")
    data = session.load("biovid", data="biosignals_filtered")
    assert (data.synthetic, data.samples.variant, len(data.samples.inputs[0].channels)) == (True, "Part B", 5)


def test_synthesize_rejects_nonempty_directory(cli):
    Path("existing.txt").touch()
    assert "not an empty directory" in cli("synthesize biovid .", status=2).err
