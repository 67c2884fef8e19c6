"""Lala's acoustic model: stacked LSTMs over the log-mel bands at the end of an IPU."""

from turn_models.models.branches import LALA_DEFAULTS, acoustic_branch, single
from turn_models.models.family import Blueprint, Family, Network


def build(blueprint: Blueprint) -> Network:
    return single(acoustic_branch(blueprint), blueprint, "acoustic")


FAMILY = Family(build, reads=("audio",), defaults=LALA_DEFAULTS)
