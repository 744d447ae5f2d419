"""The analysis `tsne`: a t-SNE embedding of the features, coloured by variables that may explain its clusters."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, product
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from painbench import Array, Data, DataError, Request, Samples, Section, Session, UsageError, counted, suggest
from painbench_analyses.audit.subsampling import subsample_data
from painbench_analyses.sensors import compute_feature_table
from painbench_analyses.tsne_figure import MARKERS, is_continuous, plot_embedding

MAX_PCA_COMPONENTS = 50
NEIGHBOUR_COUNT = 5
MIN_SAMPLES = 10
IDENTIFIER_COLUMNS = ("sample", "subject", "trial")
DEFAULT_COLOUR_COLUMN = "tag"
DEFAULT_MARKER_COLUMN = "period"


def build_sections(
    session: Session,
    request: Request,
    *,
    colour_columns: Sequence[str],
    marker_column: str | None,
    max_samples: int,
    perplexity: float,
) -> Iterator[Section]:
    full_data = request.load(session)
    data = subsample_data(full_data, max_samples)
    index = data.samples.index
    target = data.samples.target
    _validate_columns(data, colour_columns, marker_column)
    if not colour_columns and DEFAULT_COLOUR_COLUMN in index:
        colour_columns = [DEFAULT_COLOUR_COLUMN]
    if not marker_column and 1 < index.get(DEFAULT_MARKER_COLUMN, pd.Series()).nunique() < len(MARKERS):
        marker_column = DEFAULT_MARKER_COLUMN

    features = _drop_constant_columns(compute_feature_table(session, data, request.features).to_numpy(float))
    sample_count, feature_count = features.shape
    if sample_count < MIN_SAMPLES or feature_count < 2:
        raise DataError(
            f"Cannot embed {data}: it has {counted(sample_count, 'sample')} and "
            f"{counted(feature_count, 'non-constant feature')}.",
            f"t-SNE requires at least {MIN_SAMPLES} samples and 2 non-constant features.",
            "Choose other --features, or other data.",
        )
    features = np.nan_to_num(StandardScaler().fit_transform(features))
    perplexity = min(perplexity, (sample_count - 1) / 3)
    # The embedding depends on the thread count.
    with session.progress.bar("Computing the t-SNE embedding"), threadpool_limits(1):
        embedding = _compute_embedding(features, perplexity)

    colour_variables: dict[str, pd.Series] = {}
    if target:
        colour_variables["label"] = pd.Series(target.labels(target.values))
    for column in ("subject", *colour_columns):
        if index[column].notna().any():
            colour_variables[column] = _pseudonymize_column(full_data.samples, index, column)
    variables = dict(colour_variables)
    marker_values = pd.Series("", index.index)
    if marker_column:
        marker_values = _pseudonymize_column(full_data.samples, index, marker_column).astype("str").fillna("unknown")
        variables[marker_column] = marker_values

    parts: list[str | pd.DataFrame] = [
        f"The embedding shows {sample_count:,} of {len(full_data.samples):,} samples, from {feature_count:,} "
        f"standardized features, at a perplexity of {perplexity:.3g}. It is computed without labels and is not a "
        "score. Only local distances are meaningful: cluster sizes and distances between clusters are not.",
        _compute_neighbour_agreement(embedding, index, variables),
        f"The table gives the fraction of each sample's {NEIGHBOUR_COUNT} nearest neighbours in the embedding that "
        "have the same value, and the fraction expected by chance. Neighbours from the same trial are excluded if "
        "trials are known. The excess is 0 at chance, and 1 if all neighbours agree.",
    ]
    missing_variables = [name for name in ("label", "subject", *colour_columns) if name not in colour_variables]
    if missing_variables:
        parts.append(f"There is no plot by {' or '.join(missing_variables)}, for which the data has no values.")
    yield Section("Nearest-neighbour agreement", parts)

    if not colour_variables:
        colour_variables["nothing"] = pd.Series("sample", index.index)
    for name, values in colour_variables.items():
        yield Section(f"Coloured by {name}", [plot_embedding(embedding, name, values, marker_values)])


def _validate_columns(data: Data, colour_columns: Sequence[str], marker_column: str | None) -> None:
    index = data.samples.index
    for column in [*colour_columns, marker_column]:
        if column and column not in index:
            raise UsageError(f"The index of {data} has no column '{column}'.", remedy=suggest(column, index.columns))
    if marker_column:
        value_count = index[marker_column].nunique(dropna=False)
        if value_count > len(MARKERS):
            raise UsageError(
                f"marker={marker_column} has {value_count:,} distinct values.",
                f"There are only {len(MARKERS)} markers.",
                f"Use colour={marker_column}.",
            )


def _drop_constant_columns(features: Array) -> Array:
    is_varying = np.fmax.reduce(features) > np.fmin.reduce(features)
    return features[:, is_varying]


def _compute_embedding(features: Array, perplexity: float) -> Array:
    if min(features.shape) > MAX_PCA_COMPONENTS:
        features = PCA(MAX_PCA_COMPONENTS, random_state=0).fit_transform(features)
    embedding: Array = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(features)
    return embedding


def _pseudonymize_column(samples: Samples, index: pd.DataFrame, column: str) -> pd.Series:
    """Replace values that could identify a subject with letters, assigned in a private order.

    Numbers could be mistaken for the dataset's own IDs.
    """
    values = index[column]
    is_identifying = column in IDENTIFIER_COLUMNS or any(
        (index[unit].groupby(values).nunique() == 1).mean() > 0.5 for unit in ("subject", "trial")
    )
    if is_continuous(values) or not is_identifying:
        return values
    pseudonyms = ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))
    unique_values = values.dropna().unique()
    order = np.argsort(samples.rank_privately([str(value) for value in unique_values]))
    return values.map({value: f"{column} {next(pseudonyms)}" for value in unique_values[order]})


def _compute_neighbour_agreement(
    embedding: Array, index: pd.DataFrame, variables: Mapping[str, pd.Series]
) -> pd.DataFrame:
    trial_codes, _ = index["trial"].fillna(index["sample"]).factorize()
    is_other_trial = trial_codes[:, None] != trial_codes  # windows of one trial are neighbours whatever their label
    distances = np.where(is_other_trial, cdist(embedding, embedding), np.inf)
    neighbours = np.argpartition(distances, NEIGHBOUR_COUNT)[:, :NEIGHBOUR_COUNT]
    candidate_counts = is_other_trial.sum(axis=1)
    rows = []
    for name, values in variables.items():
        if is_continuous(values):
            name = f"{name}, split at its median"
            values = (values > values.median()).where(values.notna())
        codes, _ = values.factorize()
        is_match = (codes[:, None] == codes) & is_other_trial
        is_included = (candidate_counts >= NEIGHBOUR_COUNT) & (codes >= 0)
        agreement_by_sample = np.take_along_axis(is_match, neighbours, axis=1).mean(axis=1)
        chance_by_sample = is_match.sum(axis=1) / candidate_counts.clip(1)
        agreement = pd.Series(agreement_by_sample)[is_included].mean()
        chance_level = pd.Series(chance_by_sample)[is_included].mean()
        excess = (agreement - chance_level) / (1 - chance_level) if chance_level < 1 else np.nan
        rows.append((name, agreement, chance_level, excess))
    return pd.DataFrame(rows, columns=["Variable", "Neighbour agreement", "Chance", "Excess"])
