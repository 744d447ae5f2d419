"""Conformance rules for featurizers."""

from contextlib import ExitStack

import numpy as np

from painbench._utils.errors import PluginError
from painbench.api.session import Session
from painbench.core.inputs import Table
from painbench.core.specs import Featurizer
from painbench.evaluation.featurizing import check_batch_independence, extract_features
from painbench.registry.component import Component
from painbench.testing import sample_data
from painbench.testing.rules import Rule


def check_items_are_independent(featurizer: Component[Featurizer], _session: Session) -> None:
    items = sample_data.create_input(featurizer.spec.accepts, np.arange(9) % 3)
    hardware = featurizer.spec.hardware("cpu") if featurizer.spec.hardware else ()
    with ExitStack() as stack:
        if featurizer.spec.accepts == "images" and isinstance(items, Table):
            items = stack.enter_context(sample_data.save_images(items.values))
        features = extract_features(featurizer, items, *hardware).values
        try:
            check_batch_independence(featurizer, items, features, *hardware)
        except PluginError as error:
            raise AssertionError(str(error)) from error


RULES = [Rule("row-depends-on-its-own-item-alone", check_items_are_independent)]
