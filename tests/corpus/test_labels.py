import random
from collections import Counter

import numpy as np
import pytest

from turn_models.corpus.dialogue import Dialogue, Segment
from turn_models.corpus.labels import (
    BACKCHANNEL,
    BARGE_IN,
    CUT_IN,
    INSIDE,
    LAST,
    LabelRules,
    label_dialogue,
    label_utterances,
)
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime.errors import InputError

HOLD, END = "hold", "end"
ENGLISH = LabelRules.load("en")


def timeline(**speakers):
    segments = [Segment(speaker, *row) for speaker, rows in speakers.items() for row in rows]
    return Dialogue("test", tuple(sorted(segments, key=lambda segment: segment.start_s)))


def labels(dialogue, rules=ENGLISH, label=label_dialogue):
    labelled = label(dialogue, rules)
    outcomes = labelled.dropped | {pause.index: END if pause.is_end else HOLD for pause in labelled.pauses}
    return [outcomes[index] for index in range(len(labelled.ipus))]


def exchange(said, response, act="", response_act=""):
    # user   |--said--|             |--more--|
    # robot             |response|
    return timeline(user=[(0, 1, said, act), (1.9, 3, "more")], robot=[(1.2, 1.6, response, response_act)])


def test_only_a_silence_of_over_200_ms_parts_ipus():
    dialogue = timeline(user=[(0, 0.6, "a"), (0.8, 1.1, "b"), (1.3, 2, "c"), (2.201, 3, "d")])
    assert [ipu.text for ipu in label_dialogue(dialogue, ENGLISH).ipus] == ["a b c", "d"]


@pytest.mark.parametrize(
    ("language", "said", "response", "takes_turn"),
    [
        ("en", "i went", "mm-hmm", False),
        ("en", "i went", "oh okay yeah", False),
        ("en", "i went", "um", True),
        ("en", "i went", "yes but", True),
        ("en", "did you go", "yes", True),
        ("en", "the thing is that i went", "yes", False),
        ("ja", "京都に行って", "うん うーん", False),
        ("ja", "京都に行って", "えーと", True),
        ("ja", "行き まし た か", "はい", True),
        ("ja", "京都とか", "はい", False),
    ],
)
def test_words_tell_a_backchannel_from_a_filler_and_an_answer(language, said, response, takes_turn):
    expected = [END, END, LAST] if takes_turn else [HOLD, BACKCHANNEL, LAST]
    assert labels(exchange(said, response), LabelRules.load(language)) == expected


def test_acts_outrank_words():
    assert labels(exchange("you went", "yes", "qy"))[1] == END
    assert labels(exchange("you went", "yes", response_act="reply_y"))[1] == END
    assert labels(exchange("did you know i went", "the mill", response_act="acknowledge"))[1] == BACKCHANNEL


def test_a_transcript_that_tags_backchannels_is_believed():
    robot = [(1.1, 1.4, "no way", "", "", True), (3.1, 3.4, "yeah")]
    dialogue = timeline(user=[(0, 1, "a"), (2, 3, "b"), (4, 5, "c")], robot=robot)
    assert labels(dialogue) == [HOLD, BACKCHANNEL, END, END, LAST]


def test_without_words_a_short_sound_that_is_waited_for_is_an_answer():
    dialogue = timeline(user=[(0, 1), (1.8, 3), (5, 6)], robot=[(1.2, 1.5), (3.8, 4.1)])
    assert labels(dialogue) == [HOLD, BACKCHANNEL, END, END, LAST]


def test_overlaps():
    # a  |--------|          |-----------|
    # b    |--|  |--------|
    # c                         |-------------|
    dialogue = timeline(a=[(0, 3, "x"), (6, 9, "x")], b=[(1, 2, "x"), (2.7, 5, "x")], c=[(7, 11, "x")])
    assert labels(dialogue) == [END, INSIDE, END, BARGE_IN, LAST]
    assert [pause.gap_s for pause in label_dialogue(dialogue, ENGLISH).pauses] == [-0.3, 1.0]


@pytest.mark.parametrize(
    ("other", "user", "is_mistake"), [("pepper", "a", True), ("Robot", "", True), ("b", "", False)]
)
def test_a_pause_that_the_robot_cut_in_on_is_a_hold(other, user, is_mistake):
    # a      |--send it to--|      |--the old office--|
    # other                     |--shall i--|           |--done--|
    rows = {"a": [(0, 2, "send it to"), (3, 5, "the old office")], other: [(2.7, 3.6, "shall i"), (5.5, 7, "done")]}
    dialogue = timeline(**rows)
    dialogue.user = user
    assert labels(dialogue) == ([HOLD, CUT_IN, END, LAST] if is_mistake else [END, END, END, LAST])
    assert label_dialogue(dialogue, ENGLISH).pauses[0].gap_s == (1.0 if is_mistake else 0.7)


@pytest.mark.parametrize(
    ("resumed", "label"),
    [((3, 4, "the old office"), HOLD), ((3, 3.3, "mm-hmm"), END), ((4.5, 7, "no wait"), END)],
    ids=["under a robot that talks on", "a backchannel", "a later objection"],
)
def test_only_going_on_at_once_shows_a_cut_in(resumed, label):
    dialogue = timeline(user=[(0, 2, "send it to"), resumed], robot=[(2.7, 5, "i have sent it"), (8, 9, "bye")])
    assert labels(dialogue)[0] == label


def test_a_holds_gap_ends_at_the_speakers_next_sound_of_any_kind():
    dialogue = timeline(user=[(0, 1, "a"), (1.5, 1.7, "mm", "", "", True), (4, 5, "b")])
    [pause] = label_dialogue(dialogue, ENGLISH).pauses
    assert (pause.is_end, pause.gap_s) == (False, 0.5)


@pytest.mark.parametrize("seed", range(20))
def test_any_timeline_gives_each_ipu_one_fate_and_holds_real_pauses(seed):
    draw = random.Random(seed)
    starts = {speaker: [draw.randrange(600) / 10 for _ in range(25)] for speaker in "abc"}
    rows = {k: [(s, s + draw.randrange(20) / 10, draw.choice(["", "yeah", "x"])) for s in v] for k, v in starts.items()}
    labelled = label_dialogue(timeline(**rows), ENGLISH)
    assert sorted([*labelled.dropped, *(pause.index for pause in labelled.pauses)]) == list(range(len(labelled.ipus)))
    for pause in labelled.pauses:
        assert pause.gap_s >= -1 if pause.is_end else 0.2 < pause.gap_s < 60
        assert not any(other.start_s < pause.ipu.start_s and pause.ipu.end_s <= other.end_s for other in labelled.ipus)
    assert labels(timeline(**dict(reversed(rows.items())))) == labels(timeline(**rows))


def test_utterances_count_a_backchannel_as_a_switch_and_keep_unmapped_acts():
    a = [(0, 0.4, "i", "sd", "1"), (0.9, 1, "went", "sd", "1"), (1, 2, "why", "qw", "2"), (3, 4, "so", "sv", "3")]
    labelled = label_utterances(timeline(a=a, b=[(2.1, 2.4, "mm", "b", "1")]), ENGLISH)
    assert [(pause.ipu.text, pause.is_end, pause.intention) for pause in labelled.pauses] == [
        ("i went", False, "statement"),
        ("why", True, ""),
        ("mm", True, "backchannel"),
    ]


def test_a_users_lists_replace_the_built_in_ones(tmp_path):
    words, acts = tmp_path / "words.txt", tmp_path / "acts.csv"
    words.write_bytes("\ufeffAch so\r\n\r\ngenau\r\n".encode())
    acts.write_text("Act;Intention\nFrage;Question\n")
    rules = LabelRules.load("de", words, acts)
    assert labels(exchange("ich ging", "ach so genau"), rules)[1] == BACKCHANNEL
    assert labels(exchange("ich ging", "yeah", response_act="b"), rules)[1] == END
    assert label_dialogue(exchange("du gingst", "genau", "FRAGE"), rules).pauses[0].intention == "question"

    acts.write_text("act,intention\nFrage,query\n")
    with pytest.raises(InputError, match=r"acts\.csv, line 2.*question"):
        LabelRules.load("de", words, acts)


@pytest.mark.parametrize(
    ("corpus", "count", "ends", "timer_s"), [("maptask", 18_826, 0.42, 1.79), ("switchboard_words", 7_040, 0.27, 1.06)]
)
def test_real_counts_are_near_an_independent_count(data, corpus, count, ends, timer_s):
    pauses = [p for item in load_corpus(CorpusSettings(corpus=data / corpus)).dialogues for p in item.pauses]
    holds_s = [pause.gap_s for pause in pauses if not pause.is_end]
    assert len(pauses) == pytest.approx(count, rel=0.04)
    assert 1 - len(holds_s) / len(pauses) == pytest.approx(ends, abs=0.04)
    assert np.percentile(holds_s, 90) == pytest.approx(timer_s, rel=0.06)


def test_the_demo_corpus_is_small_marked_and_varied():
    settings = CorpusSettings(corpus="demo")
    dialogues = load_corpus(settings).dialogues
    assert sum(path.stat().st_size for path in settings.corpus_path.iterdir()) < 5e6
    assert all(item.synthetic and len(item.tracks) == 2 for item in dialogues)
    assert len({item.scenario for item in dialogues}) == 3
    classes = Counter(pause.is_end for item in dialogues for pause in item.pauses if pause.of_user)
    assert min(classes[True], classes[False]) > 100
    assert sum(ipu.backchannel for item in dialogues for ipu in item.ipus) > 50
