import pytest

from turn_models.runtime.errors import InputError
from turn_models.runtime.io.timed_lines import TimedEvent, parse_line


def test_hypotheses_and_the_robots_speech():
    line = '{"time_s": 3.4, "text": "To Kyoto", "final": true, "speaker": "A"}'
    assert parse_line(line, "") == TimedEvent(3.4, "text", "To Kyoto", True, "A")
    assert parse_line('{"time_s": 1, "event": "robot_start", "text": "hi"}', "") == TimedEvent(1, "robot_start", "hi")
    assert parse_line('{"time_s": 2.5, "event": "robot_end"}', "") == TimedEvent(2.5, "robot_end")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="nested"),
        ("[1]", "object"),
        ('{"time_s": NaN, "text": ""}', "time_s"),
        ('{"time_s": -1, "text": ""}', "time_s"),
        ('{"time_s": 1}', '"text"'),
        ('{"time_s": 1, "event": "robot"}', "robot_start"),
        ('{"time_s": 1, "text": "", "final": "false"}', "final"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"events, line 2: .*{cause}"):
        parse_line(line, "events, line 2")
