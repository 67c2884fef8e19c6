"""A corpus as tf.data datasets, for a model of one's own."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from turn_models.backend import start_tensorflow
from turn_models.corpus.splits import split_dialogues
from turn_models.training.data import read_corpus
from turn_models.training.settings import TrainSettings

if TYPE_CHECKING:
    import numpy as np
    import tensorflow as tf


class Datasets(NamedTuple):
    """Each gives batches of `(inputs, is_end)`, shuffled anew in every pass. Only `train` is augmented or balanced."""

    train: "tf.data.Dataset"
    validation: "tf.data.Dataset"
    test: "tf.data.Dataset"
    word_vectors: "np.ndarray | None"  # a row for each token id


def datasets(corpus: str, model: str = "fusion", **flags: object) -> Datasets:
    """What one of the papers' models is fed: log-mel `frames`, `tokens` or both. The flags are those of `train`."""
    settings = TrainSettings(corpus=corpus, model=model, run_dir="", **flags)  # type: ignore[arg-type]
    read = read_corpus(settings)
    split = split_dialogues(read.dialogues, settings.seed if settings.split_seed is None else settings.split_seed)

    start_tensorflow()
    import tensorflow as tf

    from turn_models.features.pipelines import Feed, Tensors
    from turn_models.features.steps import StepMaker
    from turn_models.training.plan import blueprint_of, settle

    settings = settle(replace(settings, language=read.language), [*split.train, *split.validation], None, split.test)
    blueprint = blueprint_of(settings, split.train, None)
    step_maker = StepMaker(blueprint.inputs, blueprint.front_ends, needs_intention=settings.unit == "utterance")
    seeds = tf.data.Dataset.random(settings.seed, rerandomize_each_iteration=True)

    def dataset(dialogues: list, training: bool) -> tf.data.Dataset:
        steps = step_maker.steps(dialogues)

        def labelled(batch: Tensors) -> tuple[Tensors, tf.Tensor]:
            inputs = {name: values for name, values in batch.items() if name not in steps.targets}
            return inputs, tf.cast(batch["is_end"], tf.float32)

        assert settings.batch_size
        feed = Feed(steps, settings.batch_size, training and settings.balance, training and settings.spec_augment)
        return feed.dataset(seeds).map(labelled)

    parts = dataset(split.train, True), dataset(split.validation, False), dataset(split.test, False)
    return Datasets(*parts, blueprint.vectors)
