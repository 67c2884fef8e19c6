"""The tf.data pipelines, as a researcher gets them."""

import keras
import numpy as np

import turn_models


def test_a_corpus_trains_a_model_of_ones_own():
    data = turn_models.datasets("demo", "acoustic", spec_augment=True, sample_rate=8000)
    frames = keras.Input((50, 40), name="frames")
    p_end = keras.layers.Dense(1, "sigmoid")(keras.layers.Flatten()(keras.layers.BatchNormalization()(frames)))
    model = keras.Model({"frames": frames}, p_end)
    model.compile("adam", "binary_crossentropy")
    first, *_, last = model.fit(data.train, validation_data=data.validation, epochs=4, verbose=0).history["loss"]
    assert last < first


def test_every_pass_has_every_pause_once_in_a_new_order_and_little_padding():
    data = turn_models.datasets("demo", "linguistic", ignore_audio=True, batch_size=16)
    first, second = ([inputs["tokens"].numpy() for inputs, _ in data.train] for _ in range(2))
    rows = [[tuple(row[row > 0]) for batch in batches for row in batch] for batches in (first, second)]
    assert len(first) == len(data.train)
    assert rows[0] != rows[1]
    assert sorted(rows[0]) == sorted(rows[1])
    assert np.mean([np.mean(batch > 0) for batch in first]) > 0.9
    assert max(batch.max() for batch in first) < len(data.word_vectors)


def test_a_balanced_pass_has_as_many_holds_as_ends():
    data = turn_models.datasets("demo", "linguistic", ignore_audio=True, balance=True)
    assert np.concatenate([is_end for _, is_end in data.train]).mean() == 0.5


def test_a_cached_table_of_steps_is_the_same_and_follows_a_change(corpus, monkeypatch):
    from turn_models.corpus.load import load_corpus
    from turn_models.corpus.settings import CorpusSettings
    from turn_models.features import steps
    from turn_models.runtime.inputs.spec import InputSpec

    maker = steps.StepMaker(InputSpec(("pieces", "timing"), max_tokens=14, carries_state=True))

    def table():
        made = maker.steps(load_corpus(CorpusSettings(corpus=corpus)).dialogues, maker.conditions)
        pauses = [pause and (pause.dialogue.name, pause.index) for pause in made.pauses]
        return pauses, [each.tobytes() for each in (made.previous, *made.inputs.values(), *made.targets.values())]

    plain = table()
    monkeypatch.setattr(steps, "_CACHED_IPUS", 0)
    assert table() == table() == plain
    (corpus / "d3.csv").write_text((corpus / "d3.csv").read_text().replace("river", "lake"))
    assert table() != plain
