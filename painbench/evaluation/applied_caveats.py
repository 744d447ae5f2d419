"""Which caveats take effect for a pipeline. Pipelines with different caveats are ranked on different leaderboards."""

from painbench._utils.hashing import digest
from painbench.core.caveats import Caveat, requires_baselines
from painbench.core.inputs import Input, Signals
from painbench.core.specs import Featurizer
from painbench.data.loading import Data
from painbench.evaluation.cache_keys import compute_component_key
from painbench.evaluation.featurizing import is_baseline_dependent
from painbench.evaluation.pipelines import PipelineSpec
from painbench.evaluation.runtime import Runtime, find_hardware
from painbench.registry.component import Component

# Leaderboard ids hash these sentences. To reword one, pass its present text as `key`.
NORMALIZED = Caveat(
    "Features were z-scored within each subject, test subjects included: "
    "a new person's recordings of every class would be needed before any could be judged."
)
TRANSDUCTIVE = Caveat(
    "Transductive models: a prediction may depend on the other, unlabelled test samples, "
    "so a new person's recordings would be needed before any could be judged."
)
_PROBE_ITEM_COUNT = 4


def list_pipeline_caveats(runtime: Runtime, data: Data, pipeline: PipelineSpec, *, normalize: bool) -> list[str]:
    model = pipeline.model.spec
    reads_baselines = model.reads_baselines
    if pipeline.featurizer or pipeline.input is None:
        reads_baselines = does_featurizer_read_baselines(runtime, data, pipeline.input, pipeline.featurizer)
    caveats = list_data_caveats(data, normalize=normalize, reads_baselines=reads_baselines)
    return [*caveats, TRANSDUCTIVE] if model.transductive else caveats


def list_data_caveats(data: Data, *, normalize: bool, reads_baselines: bool) -> list[str]:
    caveats = [caveat for caveat in data.samples.caveats if reads_baselines or not requires_baselines(caveat)]
    return [*caveats, NORMALIZED] if normalize and NORMALIZED not in caveats else caveats


def does_featurizer_read_baselines(
    runtime: Runtime, data: Data, source: Input | None, featurizer: Component[Featurizer] | None
) -> bool:
    """Whether it uses the baselines that one of the data's caveats refers to, as measured on a few items."""
    has_caveat = any(map(requires_baselines, data.samples.caveats))
    if not (has_caveat and featurizer and isinstance(source, Signals)):
        return False
    key = digest(source.digest, compute_component_key(featurizer, runtime.hasher))
    is_used = runtime.cache.read("checks", key)
    if is_used is None:
        items = source.take(source.get_sample_rows().ravel()[:_PROBE_ITEM_COUNT])
        is_used = is_baseline_dependent(featurizer, items, *find_hardware(runtime, featurizer))
        runtime.cache.write("checks", key, is_used)
    if not is_used:
        runtime.progress.note(f"The featurizer {featurizer.text} ignores the baselines, so it is not calibrated.")
    return bool(is_used)
