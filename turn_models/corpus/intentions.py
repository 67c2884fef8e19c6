"""Dialogue acts grouped into the seven intentions of Aldeneh et al. (2018)."""

from collections.abc import Mapping
from pathlib import Path

from turn_models.corpus.readers.tables import read_table
from turn_models.runtime.errors import InputError

INTENTIONS = ("statement", "opinion", "agree", "abandon", "backchannel", "question", "answer")
NO_INTENTIONS = (
    "These flags need intentions, and no act in the corpus maps to one. Add an `act` column, "
    "map your own acts with --intentions, or choose a model that needs none."
)


def _by_act(prefix: str = "", **acts: str) -> dict[str, str]:
    return {prefix + act: intention for intention, names in acts.items() for act in names.split()}


# The paper's Table 1. `arp_nd` is the name of `arp` in SwDA's 42 clustered tags.
SWDA = _by_act(
    statement="sd h bf",
    opinion="sv ad sv@",
    agree="aa",
    abandon="% %-",
    backchannel="b bh",
    question="qy qo qh",
    answer="no ny ng arp arp_nd",
)
# Instructions follow SwDA's action directives (`ad`), which Table 1 counts as opinions.
MAP_TASK = _by_act(
    statement="explain clarify",
    opinion="instruct",
    agree="ready",
    abandon="uncodable",
    backchannel="acknowledge",
    question="align check query_yn query_w query-yn query-w",
    answer="reply_y reply_n reply_w reply-y reply-n reply-w",
)
HARPER_VALLEY = _by_act(
    "gridspace_",
    statement="problem_description procedure_explanation data_communication bear_with_me",
    abandon="filler_disfluency",
    backchannel="acknowledgement",
    question="data_question open_question confirm_data",
    answer="response data_response yes_response",
)
BUILT_IN = {**SWDA, **MAP_TASK, **HARPER_VALLEY, **{name: name for name in INTENTIONS}}


def load_intentions(path: Path | None = None) -> Mapping[str, str]:
    """Lower-case acts to intentions: the built-in maps, whose tags do not collide, or the user's table instead."""
    if path is None:
        return BUILT_IN
    intentions: dict[str, str] = {}
    for row in read_table(path, ("act", "intention")):
        act, intention = row["act"].lower(), row["intention"].lower()
        if not act or intention not in (*INTENTIONS, ""):
            raise InputError(
                f"{path}, line {row.line}: cannot map {row['act']!r} to {row['intention']!r}. "
                f"Give an act and one of: {', '.join(INTENTIONS)}. An empty intention leaves the act unmapped."
            )
        if intentions.setdefault(act, intention) != intention:
            raise InputError(f"{path}, line {row.line}: {row['act']!r} already has another intention. Keep one.")
    if not any(intentions.values()):
        raise InputError(f"{path} maps no act. Add rows such as `sd,statement`.")
    return intentions
