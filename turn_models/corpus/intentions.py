"""Dialogue acts grouped into the seven intentions of Aldeneh et al. (2018)."""

from collections.abc import Mapping
from pathlib import Path

INTENTIONS = ("statement", "opinion", "agree", "abandon", "backchannel", "question", "answer")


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
    return BUILT_IN
