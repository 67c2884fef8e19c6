import platform
import shutil
import sys

import numpy as np
import pytest
import soundfile

from tests.environments import ROOT, with_detector
from tests.runtime.agents.scripted_calls import AIRPORT, RECORDING, SPANS_S, STATION, THANKS

pytestmark = [
    pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed"),
    pytest.mark.skipif(
        (sys.platform, platform.machine()) == ("linux", "aarch64"), reason="pocketsphinx would have to be compiled"
    ),
]
# The loudspeaker reaches the microphone 60 ms later, and each answer takes half a second of audio to prepare.
IN_A_ROOM = f"""
import sys, threading
sys.path.insert(0, {str(ROOT / "examples")!r})
import numpy as np, soundfile, talk

quick, may_answer = talk.answer, threading.Semaphore(0)
talk.answer = lambda heard: may_answer.acquire(timeout=60) and quick(heard)
robot, in_the_air, thought = talk.Robot(), [talk.SILENCE] * 3, 0
user = soundfile.read({str(RECORDING)!r}, dtype="int16", frames=48_000)[0]
for block in np.pad(user, (0, 17 * talk.RATE)).reshape(-1, talk.BLOCK):
    thought = thought + 1 if robot.reply else 0
    if thought == 25:
        may_answer.release()
        robot.reply.result()
    in_the_air.append(robot.step(block + in_the_air.pop(0) // 4))
"""


@pytest.fixture(scope="module")
def environment(scratch):
    return with_detector(scratch / "example", "pocketsphinx==5.1.1")


def table(output):
    return [(float(line[:6]), line[8:20].strip(), line[21:]) for line in output.splitlines()]


def test_it_answers_every_turn_and_stops_only_for_the_barge_in(environment, tmp_path):
    rows = table(environment.run("python", ROOT / "examples/talk.py", RECORDING, tmp_path / "both.wav").stdout)
    kinds = ["turn_end", "robot", "backchannel", "barge_in", "turn_end", "robot", "turn_end", "robot"]
    assert [kind for _, kind, _ in rows] == kinds
    assert [text for _, kind, text in rows if kind == "turn_end"] == [STATION, AIRPORT, THANKS]

    both, rate = soundfile.read(tmp_path / "both.wav")

    def robot_speaks(start_s, end_s):
        return np.abs(both[round(start_s * rate) : round(end_s * rate), 1]).max() > 0.05

    backchannel_s, barge_in_s, turn_end_s = (row[0] for row in rows[2:5])
    assert robot_speaks(backchannel_s, backchannel_s + 1)
    assert barge_in_s < SPANS_S[AIRPORT][0] + 0.8
    assert not robot_speaks(barge_in_s + 0.02, turn_end_s)
    assert robot_speaks(soundfile.info(RECORDING).duration, len(both) / rate)


def test_it_listens_while_it_thinks_and_does_not_answer_its_echo(environment):
    rows = table(environment.run("python", "-c", IN_A_ROOM).stdout)
    (asked_s, *asked), (answered_s, *_) = [row for row in rows if row[1] in ("turn_end", "robot", "barge_in")]
    assert asked == ["turn_end", STATION]
    assert answered_s == pytest.approx(asked_s + 0.5, abs=0.03)


def test_a_missing_recording_gets_a_message(environment, tmp_path):
    result = environment.run("python", ROOT / "examples/talk.py", "absent.wav", tmp_path / "both.wav", status=1)
    assert "absent.wav" in result.stderr
