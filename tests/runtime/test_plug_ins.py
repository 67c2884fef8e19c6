"""Real Pipecat pipelines and LiveKit sessions, each in an environment of its own, against the bare detector."""

import json
from collections import deque
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

from tests.environments import with_detector
from tests.runtime.agents.scripted_calls import AIRPORT, ANSWER, CALLS, PIPECAT_CALLS, STATION, THANKS
from turn_models.runtime import TurnDetector
from turn_models.runtime.io.playback import play
from turn_models.runtime.io.timed_lines import TimedEvent

FRAMEWORKS = {
    "pipecat": ("pipecat-ai==1.15.0", "pipecat_pipeline.py", CALLS | PIPECAT_CALLS),
    "livekit": ("livekit-agents==1.8.10", "livekit_session.py", CALLS),
}
both = pytest.mark.parametrize("framework", FRAMEWORKS)


class Played:
    def __init__(self, call, entries):
        self.call, self.entries = call, entries

    def times_s(self, what, value=None):
        return [time_s for time_s, *entry in self.entries if entry[0] == what and value in (None, entry[1])]

    def values(self, what):
        return [value for _, kind, value in self.entries if kind == what]

    def bare(self, kind, with_text=True):
        """The events of a detector that is given the same audio, words and bot, with silence where audio was cut."""
        call, audio = self.call, self.call.audio()
        unmuted_s = [*self.times_s("muted", False), call.length_s]
        cuts_s = [*zip(self.times_s("muted", True), unmuted_s, strict=False)]
        for start_s, end_s in [*cuts_s, call.lost_s]:
            audio[round(start_s * call.rate) : round(end_s * call.rate)] = 0
        lines = [
            TimedEvent(time_s, text=text, final=final)
            for time_s, text, final in call.transcripts()
            if with_text and not any(start_s <= time_s < end_s for start_s, end_s in cuts_s)
        ]
        if with_text:
            lines += [TimedEvent(time_s, "robot_start", ANSWER) for time_s in self.times_s("bot", True)]
            lines += [TimedEvent(time_s, "robot_stop") for time_s in self.times_s("bot", False)]
        lines.sort(key=lambda line: line.time_s)
        events = play(TurnDetector(call.model(), call.rate), [audio], deque(lines))
        return [event for event in events if event.event == kind]

    def bare_times_s(self, kind, **options):
        return pytest.approx([event.time_s for event in self.bare(kind, **options)], abs=0.1)


@pytest.fixture(scope="session")
def played(scratch, testrun_uid):
    @cache
    def logs(framework):
        requirement, script, calls = FRAMEWORKS[framework]
        path = scratch / f"{framework}-{testrun_uid}.json"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                environment = with_detector(scratch / framework, requirement)
                result = environment.run("python", Path(__file__).parent / "agents" / script, *calls, timeout=600)
                path.write_text(result.stdout)
        return json.loads(path.read_text())

    return lambda framework, name: Played(FRAMEWORKS[framework][2][name], logs(framework)[name])


@both
@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("turns", [STATION, AIRPORT, THANKS]),
        ("telephone", [STATION, THANKS]),
        ("wide_band", [STATION, THANKS]),
        ("backchannel", [STATION, THANKS]),
        ("barge_in", [STATION, AIRPORT]),
        ("cut_in", [STATION, AIRPORT]),
        ("muted_for_the_bot", [STATION, THANKS]),
        ("muted_in_a_pause", [STATION, THANKS]),
        ("audio_stops", [STATION]),
        ("audio_is_late", [AIRPORT]),
        ("unheard", [THANKS]),
        ("long_wait", [STATION]),
        ("bot_talks_over", [f"{AIRPORT} {STATION}"]),
    ],
)
def test_turns_end_when_the_bare_detector_ends_them(played, framework, name, turns):
    call = played(framework, name)
    assert call.values("turn") == turns
    assert call.times_s("turn") == call.bare_times_s("turn_end")
    assert not call.times_s("watchdog")


@both
def test_the_bot_talks_on_through_a_backchannel(played, framework):
    call = played(framework, "backchannel")
    assert len(call.bare("backchannel")) == 1
    assert call.times_s("bot", False)[0] - call.times_s("bot", True)[0] == pytest.approx(call.call.answer_s, abs=0.1)


@both
@pytest.mark.parametrize("name", ["barge_in", "cut_in", "bot_talks_over"])
def test_the_bot_stops_for_a_barge_in(played, framework, name):
    call = played(framework, name)
    assert call.times_s("bot", False)[:1] == call.bare_times_s("barge_in")
    assert call.times_s("bot", False)[0] - call.times_s("bot", True)[0] < call.call.answer_s - 1


@both
def test_the_detector_is_told_what_the_bot_says(played, framework):
    assert [text for text in played(framework, "turns").values("bot_words") if text] == 3 * [ANSWER]


@both
def test_a_turn_waits_for_its_final_transcript(played, framework):
    call = played(framework, "late_transcript")
    [final_s] = [time_s for time_s, _, final in call.call.transcripts() if final]
    assert call.bare("turn_end")[0].time_s < final_s - 0.5
    assert (call.values("turn"), call.times_s("turn")) == ([STATION], pytest.approx([final_s], abs=0.1))


@pytest.mark.parametrize(("framework", "sign"), [("pipecat", "p_end"), ("livekit", "turn")])
def test_a_turn_that_is_muted_in_speech_ends_without_its_final_transcript(played, framework, sign):
    call = played(framework, "muted_in_speech")
    cut, whole = call.bare("turn_end")
    assert call.times_s(sign) == pytest.approx([cut.time_s + 2, whole.time_s], abs=0.1)
    assert call.values("turn")[-1] == THANKS


@pytest.mark.parametrize(("framework", "sign"), [("pipecat", "turn"), ("livekit", "kept")])
def test_words_are_kept_when_the_bot_speaks_first(played, framework, sign):
    call = played(framework, "bot_takes_the_pause")
    assert call.values(sign)[0] == STATION
    assert call.times_s(sign)[:1] == call.bare_times_s("turn_dropped")
    assert call.times_s("bot", False)[0] == pytest.approx(call.call.bot_starts_s + call.call.answer_s, abs=0.1)


@pytest.mark.parametrize("name", ["stop_strategy_alone", "always_mute", "only_a_transcript"])
def test_it_works_with_pipecats_own_strategies(played, name):
    call = played("pipecat", name)
    assert call.values("turn")[0] == STATION
    assert call.times_s("turn") == call.bare_times_s("turn_end")
    assert call.values("p_end") == pytest.approx([end.p_end for end in call.bare("turn_end")], abs=0.01)


def test_no_turn_hangs_in_pipecat_when_the_bot_starts_and_mutes_the_user(played):
    call = played("pipecat", "muted_by_the_bot_in_speech")
    assert call.values("user") == [True, False]
    assert not call.times_s("watchdog")


def test_the_analyzer_goes_by_audio_alone(played):
    call = played("pipecat", "analyzer")
    assert call.values("turn") == [STATION, AIRPORT]
    assert call.times_s("turn") == call.bare_times_s("turn_end", with_text=False)
