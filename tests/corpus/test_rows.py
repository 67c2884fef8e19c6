"""Rows that hold whole turns, copies of a recording, and microphones that hear both speakers."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from benchmarks.labelling import as_utterances, matched, samples_of
from turn_models.corpus.acoustics.activity import find_speech
from turn_models.corpus.dialogue import Segment
from turn_models.corpus.labels import find_ipus
from turn_models.corpus.load import load_corpus
from turn_models.corpus.readers.tables import write_table
from turn_models.corpus.settings import CorpusSettings
from turn_models.corpus.splits import split_dialogues
from turn_models.training.data import among, identifiers


@pytest.fixture(scope="module")
def demo():
    return load_corpus(CorpusSettings(corpus="demo")).dialogues[:4]


def saved(folder, dialogue, rows, mix=((1, 0), (0, 1))):
    table = [(row.speaker, row.start_s, row.end_s, row.text) for row in rows]
    write_table(folder / f"{dialogue.name}.csv", ("speaker", "start", "end", "text"), table)
    soundfile.write(folder / f"{dialogue.name}.wav", 0.5 * samples_of(dialogue).T @ np.array(mix), 8000)
    return load_corpus(CorpusSettings(corpus=folder))


def test_turn_rows_get_their_pauses_back_and_give_a_model_no_words(demo, tmp_path):
    corpus = saved(tmp_path, demo[0], as_utterances(demo[0]).segments)
    [dialogue] = corpus.dialogues
    holds = [pause for pause in demo[0].pauses if not pause.is_end]
    assert len(matched([pause for pause in dialogue.pauses if not pause.is_end], holds)) > 0.8 * len(holds)
    assert not dialogue.has_text
    assert "the rows span pauses" in " ".join(corpus.notes)


def test_rows_that_are_ipus_keep_their_words(demo, tmp_path):
    [dialogue] = saved(tmp_path, demo[0], find_ipus(demo[0].segments)).dialogues
    assert dialogue.has_text
    assert len(matched(dialogue.pauses, demo[0].pauses)) > 0.9 * len(demo[0].pauses)


def test_a_corrected_draft_is_left_alone(demo, tmp_path):
    saved(tmp_path, demo[0], demo[0].segments)
    first, *rest = find_speech(load_corpus(CorpusSettings(corpus=tmp_path)).dialogues[0].tracks)
    rows = (replace(first, end_s=round(first.end_s + 0.15, 3)), *rest)
    assert saved(tmp_path, demo[0], rows).dialogues[0].segments == rows


@pytest.mark.parametrize(
    ("mix", "hidden"),
    [([[1, 0], [0, 1]], False), ([[1], [1]], True), ([[1, 0.1], [0.1, 1]], True)],
    ids=["apart", "mixed", "crosstalk"],
)
def test_sound_is_withheld_only_where_the_other_party_is_in_it(demo, tmp_path, mix, hidden):
    end = next(pause for pause in demo[0].pauses if pause.is_end and pause.of_user)
    early = Segment("robot", end.ipu.end_s - 0.1, end.ipu.end_s + end.gap_s, "えー")
    pauses = saved(tmp_path, demo[0], [*demo[0].segments, early], mix).dialogues[0].pauses
    assert [pause.audible for pause in pauses if pause.index == end.index] == [not hidden]
    assert all(pause.audible for pause in pauses) or hidden
    assert any(pause.audible for pause in pauses)


def test_copies_of_a_recording_stay_together_and_are_known_again(demo, tmp_path):
    for dialogue in demo:
        soundfile.write(tmp_path / f"{dialogue.name}.wav", samples_of(dialogue).T, 8000)
    samples = samples_of(demo[0]).T
    soundfile.write(tmp_path / "call - Copy.flac", samples, 8000)
    soundfile.write(tmp_path / "quieter.ogg", 0.5 * samples[:, ::-1], 8000)
    dialogues = load_corpus(CorpusSettings(corpus=tmp_path)).dialogues
    copies = [each for each in dialogues if each.name in (demo[0].name, "call - Copy", "quieter")]
    for seed in range(10):
        assert any(set(copies) <= set(part) for part in vars(split_dialogues(dialogues, seed)).values())
    assert among(dialogues, identifiers(copies[0])) == copies


def test_a_dialogue_that_is_read_alone_is_labelled_as_it_is_among_the_others(demo, tmp_path):
    saved(tmp_path, demo[0], find_ipus(demo[0].segments))
    among_others, _ = saved(tmp_path, demo[1], as_utterances(demo[1]).segments).dialogues
    [alone] = load_corpus(CorpusSettings(corpus=tmp_path), only={demo[0].name}).dialogues
    assert not alone.has_text
    assert alone.segments == among_others.segments
