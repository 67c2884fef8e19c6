"""Ordinary conversation with the ready-made model, built from the real voices of Harper Valley."""

import json
import re
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import fftconvolve

from tools import sounds
from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime import InputError, TurnDetector
from turn_models.runtime.io.playback import play
from turn_models.runtime.io.timed_lines import TimedEvent

RATE = 16_000
TURN = ["speech_start", "pause", "likely_end", "turn_end"]


@pytest.fixture(scope="module")
def spoken(data):
    """Each IPU's text and samples, all at one level."""
    found = []
    for dialogue in load_corpus(CorpusSettings(corpus=str(data / "harper_valley"))).dialogues:
        for ipu in dialogue.ipus:
            samples = read_span(dialogue.tracks[ipu.speaker], ipu.start_s, ipu.end_s, RATE)
            found.append((ipu.text, 0.05 * samples / (samples.std() + 1e-9)))
    return found


def heard_alone(samples):
    """Some of these telephone lines are so choppy that the VAD breaks an IPU up, or hears it late."""
    events = TurnDetector().push_audio(np.concatenate([quiet(1), samples, quiet(9)]))
    return kinds(events) == TURN and events[0].time_s < 1.2


@pytest.fixture(scope="module")
def sentences(spoken):
    return [samples for _, samples in spoken if 1.5 < len(samples) / RATE < 3 and heard_alone(samples)]


@pytest.fixture(scope="module")
def word(spoken):
    return next(s for text, s in spoken if text in ("no", "yes") and 0.25 < len(s) / RATE < 0.4 and heard_alone(s))


def timer(wait_s=0.7, **options):
    """The ready-made model, held to one wait."""
    model = TurnDetector().model
    model.info = replace(model.info, policy=replace(model.info.policy, min_wait_s=wait_s, max_wait_s=wait_s))
    return TurnDetector(model, **options)


def quiet(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def hear(detector, *parts):
    return detector.push_audio(np.concatenate(parts))


def kinds(events):
    return [event.event for event in events if event.event != "revised"]


def times_s(kind, events):
    return [event.time_s for event in events if event.event == kind]


def robot_talks(detector, text="the next train to the airport leaves from the second platform in ten minutes"):
    detector.robot_started(text)
    assert hear(detector, quiet(1.5)) == []
    return detector


@pytest.mark.parametrize("text", ["stop", "no", ""])
def test_a_word_at_which_the_robot_stops_gets_its_turn_end(word, text):
    # robot  |-------------|
    # user          |stop|
    detector = robot_talks(timer())
    events = hear(detector, word, quiet(0.2))
    detector.push_text(text)
    detector.robot_stopped()
    assert kinds(events + hear(detector, quiet(2))) == ["overlap", "barge_in", *TURN]


@pytest.mark.parametrize("after_s", [0.1, -0.1])
def test_a_yes_in_the_last_moment_of_a_question_is_a_turn(word, after_s):
    # robot  |--is that right--|
    # user               |yes|
    samples = np.concatenate([quiet(2), word, quiet(3)])
    end_s = 2 + len(word) / RATE
    lines = [TimedEvent(0, "robot_start", "is that right"), TimedEvent(end_s + after_s, "robot_end")]
    events = list(play(timer(), [samples], deque([*lines, TimedEvent(end_s + 0.3, "text", "yes", True)])))
    assert times_s("turn_end", events) == pytest.approx([end_s + 0.7], abs=0.15)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("uh huh", "backchannel"), ("Okay.", "backchannel"), ("", "backchannel"), ("stop", "barge_in")],
)
def test_the_words_settle_a_short_overlap(word, text, verdict):
    detector = robot_talks(timer())
    events = hear(detector, word, quiet(0.25))
    detector.push_text(text, final=True)
    assert kinds(events + hear(detector, quiet(1)))[:2] == ["overlap", verdict]


@pytest.mark.parametrize(
    ("robot", "text", "verdict"),
    [
        ("Fine. Would you like me to book the table for seven in the evening?", "Yes.", "barge_in"),
        ("do you want it it costs ten dollars and comes with a bag", "yeah", "barge_in"),
        ("Would you like me to book the table for seven in the evening?", "mm hmm", "backchannel"),
        ("Which of the two tables would you like me to book for the evening?", "yeah", "backchannel"),
        ("The table is by the window and seats four people. Is that all right?", "yeah", "backchannel"),
        ("So that makes two? They are ten dollars each and come with a bag.", "uh huh", "barge_in"),
        ("So that makes two. They are ten dollars each and come with a bag.", "uh huh", "backchannel"),
        ("So that makes two? They are ten dollars each and come with a bag.", "", "backchannel"),
        ("お二人ですね？窓際の席をご用意しますので、少々お待ちください。", "ok", "barge_in"),
    ],
)
def test_a_yes_within_a_question_or_any_word_at_its_end_answers_it(word, robot, text, verdict):
    detector = robot_talks(timer(), robot)
    events = hear(detector, word, quiet(0.25))
    detector.push_text(text, final=True)
    assert kinds(events + hear(detector, quiet(1)))[:2] == ["overlap", verdict]


def test_a_long_objection_barges_in_within_0_7_s_and_ends_once_the_robot_has_stopped(sentences):
    detector = robot_talks(timer())
    events = hear(detector, sentences[0])
    assert times_s("barge_in", events) == pytest.approx([1.5 + 0.6], abs=0.1)
    detector.robot_stopped()
    assert kinds(events + hear(detector, quiet(2))) == ["overlap", "barge_in", *TURN]


@pytest.mark.parametrize(("mark", "text"), [(".", "wait"), ("?", "uh huh")])
def test_words_that_come_after_a_backchannel_was_told_still_stop_the_robot(word, mark, text):
    detector = robot_talks(timer(), f"So that makes two{mark} They are ten dollars each and come with a bag.")
    assert kinds(hear(detector, word, quiet(0.9))) == ["overlap", "backchannel"]
    detector.push_text(text, final=True)
    assert kinds(hear(detector, quiet(0.1))) == ["overlap", "barge_in", "speech_start", "pause"]


def test_a_user_who_talks_on_as_the_robot_starts_keeps_the_turn(sentences):
    # robot       |--------|
    # user   |-----------------|
    detector = timer()
    events = hear(detector, quiet(1), sentences[0][: RATE // 3])
    detector.robot_started("well")
    events += hear(detector, sentences[0][RATE // 3 :])
    detector.robot_stopped()
    assert kinds(events + hear(detector, quiet(2))) == ["speech_start", "overlap", "barge_in", *TURN[1:]]


@pytest.mark.parametrize("delay_s", [0.05, 0.2])
def test_the_robots_echo_is_no_overlap_even_as_text_but_a_louder_voice_is(sentences, delay_s):
    ringing_s = np.arange(RATE // 3) / RATE
    room = np.random.default_rng(0).normal(size=len(ringing_s)) * 10 ** (-9 * ringing_s)
    echo = 0.1 * fftconvolve(np.concatenate([quiet(delay_s), *sentences[:4]]), room / np.linalg.norm(room))
    detector, events = timer(), []
    for _ in range(2):
        detector.robot_started("how can i help you today")
        events += detector.push_audio(echo[: -RATE // 2])
        detector.push_text("how can i hell view", final=True)
        detector.robot_stopped()
        events += hear(detector, echo[-RATE // 2 :], quiet(2))
    assert events == []
    assert detector.hears_robot
    detector.robot_started("how can i help you today")
    echo[2 * RATE :][: len(sentences[5])] += sentences[5]
    assert kinds(detector.push_audio(echo[: 4 * RATE]))[:2] == ["overlap", "barge_in"]


def test_final_text_with_no_speech_is_a_turn_and_its_repeat_is_not():
    detector = timer()
    hear(detector, quiet(2))
    detector.push_text("yes", final=True)
    assert kinds(hear(detector, quiet(1))) == TURN
    detector.push_text("Yes.", final=True)
    assert hear(detector, quiet(3)) == []
    robot_talks(detector).robot_stopped()
    hear(detector, quiet(1))
    detector.push_text("yes", final=True)
    assert kinds(hear(detector, quiet(1))) == TURN


def test_unheard_words_that_come_one_by_one_make_one_turn():
    lines = deque(TimedEvent(2 + 0.4 * n, "text", text, True) for n, text in enumerate(["my", "card", "is", "lost"]))
    assert times_s("turn_end", list(play(timer(), [quiet(6)], lines))) == pytest.approx([3.2 - 0.2 + 0.7], abs=0.05)


def test_a_late_or_repeated_final_changes_nothing(sentences):
    def events(*finals_s):
        lines = [
            TimedEvent(1.5, "text", "i lost my card"),
            *(TimedEvent(s, "text", "i lost my card", True) for s in finals_s),
        ]
        return list(play(TurnDetector(), [np.concatenate([sentences[0], quiet(9)])], deque(lines)))

    end_s = len(sentences[0]) / RATE
    assert kinds(events()) == TURN
    assert events() == events(end_s + 3) == events(end_s + 0.1, end_s + 0.25, end_s + 6)


def test_speech_is_heard_after_music(sentences, word):
    events = hear(timer(), sentences[0], quiet(2), 0.05 * sounds.music(8), quiet(0.5), word, quiet(2))
    assert len(times_s("turn_end", events)) == 2


@pytest.mark.parametrize("under_db", [20, 30])
def test_a_talker_behind_the_user_holds_no_turn_open(sentences, under_db):
    user = np.concatenate([part for sentence in sentences[:5] for part in (sentence, quiet(3))])
    talker = np.resize(np.concatenate(sentences[5:]), len(user)) / 10 ** (under_db / 20)
    alone, beside = (times_s("turn_end", hear(timer(), samples)) for samples in (user, user + talker))
    assert len(alone) == 5
    assert beside[0] == pytest.approx(alone[0], abs=0.8)  # the talker is not yet known
    assert beside[1:] == pytest.approx(alone[1:], abs=0.5)


def test_a_talker_behind_the_user_takes_no_turn_however_long_the_user_is_silent(sentences):
    user = np.concatenate([sentences[0], quiet(60), sentences[1] / 3, quiet(3)])
    talker = np.resize(np.concatenate(sentences[5:]), len(user)) / 30
    ends_s = times_s("turn_end", hear(timer(), user + talker))
    assert ends_s == pytest.approx(times_s("turn_end", hear(timer(), user)), abs=0.8)
    assert len(ends_s) == 2


def test_a_louder_moment_of_a_talker_behind_the_user_is_no_turn(sentences, word):
    talker = np.concatenate(sentences[5:8]) / 30
    events = hear(timer(), sentences[0], talker, word / 3, talker, quiet(2))
    assert [kind for kind in kinds(events) if kind.startswith("turn_")] == ["turn_end", "turn_dropped"]


@pytest.mark.parametrize("under_db", [10, 25])
def test_a_soft_speaker_is_heard_after_a_loud_one(sentences, under_db):
    soft = sentences[1] / 10 ** (under_db / 20)
    detector = timer()
    events = hear(detector, 4 * sentences[0], quiet(2), 4 * soft, quiet(2))
    assert kinds(events) == TURN * 2
    assert events[-1].boundary_s == pytest.approx(detector.time_s - 2, abs=0.15)


def test_a_hum_and_plucked_notes_end_no_turn(sentences):
    noises = [sounds.hum(2, hertz) for hertz in (50, 60, 100, 120)] + [sounds.pluck(1, 110 * n) for n in range(1, 6)]
    detector = timer()
    hear(detector, sentences[0], quiet(2))
    events = hear(detector, *(part for noise in noises for part in (0.05 * noise, quiet(2))))
    assert len(times_s("turn_dropped", events)) == len(times_s("speech_start", events)) > 2
    assert not {"likely_end", "turn_end", "cut_in"} & set(kinds(events))


def test_likely_end_comes_once_in_a_pause_and_resumed_speech_follows_it(sentences):
    events = hear(timer(1.2), sentences[0], quiet(0.9), sentences[1], quiet(2))
    assert kinds(events) == [*TURN[:3], "speech_resumed", *TURN[1:]]
    assert events[-1].time_s - events[-2].time_s == pytest.approx(0.5, abs=1e-3)


def test_a_slow_speaker_is_soon_given_more_time_even_in_a_place_that_is_well_known(sentences):
    def cut_ins(**options):
        detector = TurnDetector(cut_in=0.1, **options)
        pauses = []
        for number in range(17):
            pauses.append("cut_in" in kinds(hear(detector, sentences[number])))
            detector.push_text("i would like to check my balance" if number % 2 else "my name is mary smith")
            hear(detector, quiet(1.3))
        return pauses[1:]

    assert sum(cut_ins(adapt=False)) >= 8
    assert sum(cut_ins()[8:]) <= 1
    assert sum(cut_ins(learned={"holds": 1000, "shift": 0.0})[8:]) <= 2


def test_going_on_over_the_robots_reply_is_a_cut_in_but_answering_it_is_not(sentences):
    detector = robot_talks(timer())
    detector.robot_stopped()
    hear(detector, quiet(1), sentences[0], quiet(0.8))
    detector.robot_started("all right")
    assert kinds(hear(detector, quiet(0.5), sentences[1]))[:4] == ["overlap", "barge_in", "speech_start", "cut_in"]
    detector.robot_stopped()
    hear(detector, quiet(0.8))
    detector.robot_started("and")
    hear(detector, quiet(0.4))
    detector.robot_stopped()
    assert kinds(hear(detector, quiet(0.3), sentences[2], quiet(1))) == TURN


def test_going_on_just_as_the_robot_first_speaks_is_not_taken_for_its_echo(sentences):
    detector = timer()
    hear(detector, quiet(1), sentences[2], quiet(0.8))
    detector.robot_started("all right then")
    assert kinds(hear(detector, quiet(0.1), sentences[3]))[:4] == ["overlap", "barge_in", "speech_start", "cut_in"]


@pytest.mark.parametrize(("text", "turns"), [("i lost my card", 1), ("well come to half the valley", 0)])
def test_speech_with_the_robots_first_words_is_a_turn_unless_it_is_an_echo_that_gets_cancelled(sentences, text, turns):
    # robot  |--welcome to ...-----------|
    # heard  |------|
    detector = timer()
    hear(detector, quiet(1))
    detector.robot_started("welcome to harper valley national bank where every call is answered by someone who cares")
    events = hear(detector, sentences[0], quiet(0.4))
    detector.push_text(text, final=True)
    events += hear(detector, quiet(1.5))
    assert len(times_s("barge_in", events)) == turns
    detector.robot_stopped()
    assert len(times_s("turn_end", hear(detector, quiet(3)))) == turns


def test_what_was_learned_survives_a_reset_and_can_be_restored(sentences):
    detector = TurnDetector(max_wait_s=0.5)
    hear(detector, *[sentences[0], quiet(1)] * 30)
    detector.reset()
    learned = json.loads(json.dumps(detector.learned))
    assert 2 < learned["shift"] <= 3
    waits_s = [hear(TurnDetector(learned=each), sentences[0], quiet(1))[1].wait_s for each in (learned, None)]
    assert waits_s[0] > 1.2 * waits_s[1]
    with pytest.raises(InputError, match="start afresh"):
        TurnDetector(learned={"holds": 1, "shift": 50})


def test_a_robot_that_never_says_that_it_stopped_holds_back_no_turn(sentences, word):
    detector = timer()
    detector.robot_started("hello")
    assert kinds(hear(detector, quiet(2), sentences[0], quiet(2))) == ["overlap", "barge_in", *TURN]
    detector.robot_started("is that all")
    assert kinds(hear(detector, quiet(10), word, quiet(2))) == TURN


def test_max_turn_s_bounds_a_turn(sentences):
    events = hear(timer(max_turn_s=3), *sentences[:5], quiet(2))
    starts_s = [event.boundary_s for event in events if event.event == "speech_start"]
    assert len(starts_s) >= 3
    assert np.subtract(times_s("turn_end", events), starts_s).max() == pytest.approx(3, abs=1e-3)
    assert "cut_in" not in kinds(events)


@pytest.mark.parametrize("seed", range(200))
def test_no_turn_is_lost_doubled_or_left_open_under_any_schedule_and_chunking(spoken, seed):
    chance, parts, lines, time_s = np.random.default_rng(seed), [], [], 0.0
    for _ in range(14):
        text, samples = spoken[chance.integers(len(spoken))]
        parts += [samples * chance.choice([0, 1, 1, 1]), quiet(chance.exponential(1.5))]
        time_s += len(samples) / RATE
        lines += [TimedEvent(time_s + chance.exponential(0.4), "text", text, chance.random() < 0.7)] * chance.integers(
            3
        )
        lines += [
            TimedEvent(time_s + chance.normal(1, 1) % 5, kind, "well")
            for kind in ("robot_start", "robot_end")
            if chance.random() < 0.5
        ]
        time_s += len(parts[-1]) / RATE
    samples, lines = np.concatenate(parts), sorted(lines, key=lambda line: line.time_s)

    def events(chunks):
        detector = TurnDetector(max_turn_s=6)
        told = list(play(detector, chunks, deque(lines)))
        assert abs(detector.learned["shift"]) <= 3
        return told

    whole = events([samples])
    assert events(np.split(samples, np.sort(chance.integers(len(samples), size=500)))) == whole
    assert [event.time_s for event in whole] == sorted(event.time_s for event in whole)

    def among(*wanted):
        return "".join(f"{kind} " for kind in kinds(whole) if kind in wanted)

    pause = r"(pause (likely_end )?speech_resumed )*"
    assert re.fullmatch(
        rf"(speech_start {pause}pause (likely_end turn_end|(likely_end )?turn_dropped) )+",
        among(*TURN, "speech_resumed", "turn_dropped"),
    )
    assert re.fullmatch(r"(overlap (backchannel|barge_in) )*", among("overlap", "backchannel", "barge_in"))
    robot_starts_s = [line.time_s for line in lines if line.event == "robot_start"]
    for barged_s in times_s("barge_in", whole):
        closed = next(e for e in whole if e.time_s >= barged_s and e.event in ("turn_end", "turn_dropped"))
        assert closed.event == "turn_end" or any(barged_s <= start_s <= closed.time_s for start_s in robot_starts_s)
