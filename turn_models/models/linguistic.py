"""Lala's linguistic model: stacked LSTMs over the Word2Vec vectors of an IPU's words."""

from turn_models.models.branches import LALA_DEFAULTS, linguistic_branch, single
from turn_models.models.family import Blueprint, Family, Network


def build(blueprint: Blueprint) -> Network:
    return single(linguistic_branch(blueprint), blueprint, "linguistic")


FAMILY = Family(build, reads=("text",), defaults=LALA_DEFAULTS)
