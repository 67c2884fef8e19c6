import pytest

from turn_models.corpus.dialogue import Dialogue, Hypothesis, Segment
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.features.heard import Condition, as_heard
from turn_models.runtime.inputs.spec import InputSpec

# user   |we|went|        |to|kyoto|
# robot      |mm|                |when|was|that|   |tell|me|
ROWS = [
    ("user", 0, 0.4, "we"),
    ("user", 0.4, 1, "went"),
    ("robot", 0.5, 0.8, "mm"),
    ("user", 1.6, 1.8, "to"),
    ("user", 1.8, 2.6, "kyoto"),
    ("robot", 2.5, 3.5, "when was that"),
    ("robot", 4, 5, "tell me"),
    ("user", 6, 7, "may"),
]


def heard(lag_s=0.0, condition=Condition.NORMAL, hypotheses=(), language="en"):
    recording = Dialogue("a", tuple(Segment(*row) for row in ROWS), hypotheses=tuple(hypotheses))
    spec = InputSpec(("tokens",), language=language, recognizer_lag_s=lag_s)
    return spec, as_heard(label_dialogue(recording, LabelRules.load("en")), "user", spec, condition)


def views(spec, step):
    return [(pytest.approx(from_s), " ".join(spec.tokens(speech))) for from_s, speech in step.views]


def test_the_robots_speech_comes_after_the_ipu_that_it_began_in():
    spec, steps = heard()
    said = [" ".join(spec.tokens(step.speech)) for step in steps]
    assert said == ["we went", "mm", "to kyoto", "when was that tell me", "may"]


def test_a_late_word_revises_the_pause():
    spec, steps = heard(lag_s=0.3)
    assert views(spec, steps[2]) == [(0.2, "to"), (0.3, "to kyoto")]
    spec, steps = heard(lag_s=0.2)
    assert views(spec, steps[2]) == [(0.2, "to kyoto")]


def test_late_words_come_later_than_the_others_whatever_the_lag():
    spec, steps = heard(lag_s=1.1, condition=Condition.LATE_WORDS)
    assert views(spec, steps[2]) == [(0.2, "")]


def test_conditions_withhold_what_they_name():
    assert not any(step.speech.words for step in heard(condition=Condition.NO_RECOGNIZER)[1] if step.speech.by_user)
    assert all(step.speech.by_user for step in heard(condition=Condition.SILENT_ROBOT)[1])


def test_hypotheses_are_read_as_they_stood_and_never_as_they_ended():
    timed = [(0.6, "We"), (1.1, "We want"), (1.4, "We went."), (2.0, "We went to"), (3.0, "We went to Kyoto.")]
    spec, steps = heard(0.2, hypotheses=[Hypothesis("user", *each) for each in timed])
    assert views(spec, steps[0]) == [(0.2, "we want"), (0.4, "we went")]
    assert views(spec, steps[2]) == [(0.2, "to"), (0.4, "to kyoto")]


def test_how_a_recognizer_spaces_japanese_changes_no_token():
    found = []
    for text in ("京都に行きました", "京都 に 行き ました", "京 都 に 行 き ま し た。"):
        spec, steps = heard(0.2, hypotheses=[Hypothesis("user", 1.1, text)], language="ja")
        found.append(spec.tokens(steps[0].speech))
    assert found == [["京都", "に", "行き", "まし", "た"]] * 3
