"""Aldeneh's LSTM, which also names the speaker's intention. With --intention_weight=0 it is the single-task one."""

from turn_models.models.branches import acoustic_branch, linguistic_branch, single
from turn_models.models.family import Blueprint, Family, Network


def build(blueprint: Blueprint) -> Network:
    branch = acoustic_branch if blueprint.front_ends else linguistic_branch
    return single(branch(blueprint), blueprint, "multitask")


FAMILY = Family(
    build,
    reads=("audio", "text"),
    defaults={
        "layers": 1,
        "units": 128,
        "dropout": 0.0,
        "window_ms": 1000,
        "intention_weight": 0.5,
        "class_weights": True,
        "optimizer": "rmsprop",
        "halve_rate": True,
        "epochs": 100,
        "patience": 5,
        "keep": "macro_f1",
    },
)
