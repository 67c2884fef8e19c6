"""The waits that a robot would give on scored pauses, as it learns from the holds that it gets to see."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from turn_models.evaluation.scored import Scored
from turn_models.runtime.patience import Patience, is_seen
from turn_models.runtime.policy import WaitPolicy


def adapted(scored: Scored) -> Scored:
    """Each model starts afresh, and meets the speakers one after another."""
    waits_s = np.empty(len(scored.pauses))
    for number, policy in enumerate(scored.policies):
        assert isinstance(policy, WaitPolicy)
        patience = Patience(policy.cut_in)

        def side(index: int) -> tuple[str, str]:
            return scored.pauses[index].dialogue.name, scored.pauses[index].ipu.speaker

        for _, indices in groupby(sorted(np.flatnonzero(scored.policy_of == number).tolist(), key=side), side):
            patience.new_dialogue()
            for index in indices:
                pause = scored.pauses[index]
                place_wait_s = float(policy.wait_in(scored.scores, index, policy.level + patience.shift))
                waits_s[index] = wait_s = patience.for_speaker(place_wait_s, policy.max_wait_s)
                if not pause.is_end and is_seen(pause.gap_s, wait_s):
                    patience.saw_hold(pause.gap_s, place_wait_s, wait_s if pause.gap_s > wait_s else None)
    return replace(scored, given_waits_s=waits_s)
