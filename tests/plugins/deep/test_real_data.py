import pytest

from tests.plugins.deep.conftest import load_faces

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("faces")]


def evaluate_model(session, model, features=None):
    results = session.evaluate(load_faces(session), "group-kfold", model, features=features)
    assert not results.failures
    return results.scores.query("model != 'dummy'")["balanced_accuracy"].item()


def test_efficientnet_embeddings_classify_smiles_of_unseen_subjects(session, download_weights):
    name = download_weights("efficientnet_b0.ra_in1k")
    assert evaluate_model(session, "logistic", features=f"embedding:name={name}") >= 0.85


def test_fine_tuned_resnet_classifies_smiles_of_unseen_subjects(session, download_weights):
    name = download_weights("resnet18.a1_in1k")
    assert evaluate_model(session, f"timm:name={name},size=128,epochs=6,augment=false") >= 0.90
