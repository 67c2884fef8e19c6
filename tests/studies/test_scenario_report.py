from pathlib import Path

import pytest

from turn_models.corpus.splits import Split
from turn_models.studies.scenario_report import Candidate, Scenario


@pytest.mark.parametrize(
    ("own_s", "combined_s", "timer_s", "deployed"),
    [
        (0.5, 0.6, 0.9, "own"),
        (0.6, 0.5, 0.9, "combined"),
        (0.5, 0.5, 0.9, "combined"),
        (float("inf"), 0.9, 0.9, None),
        (0.1, 0.6, None, "combined"),  # too few validation pauses to believe
    ],
)
def test_what_is_deployed(own_s, combined_s, timer_s, deployed):
    own, combined = Candidate("own", Path(), own_s, None, 0.1), Candidate("combined", Path(), combined_s, None, 0.1)
    chosen = Scenario("guide", "1", Split([], [], []), "", [own], [combined], timer_s and (timer_s, 1.0)).deployed
    assert (chosen and chosen.name) == deployed
