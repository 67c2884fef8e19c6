"""Dividing a corpus so that no dialogue, and where known no group of speakers, is on both sides."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.runtime.errors import InputError

_SHUFFLES = 8  # groups differ in size, so the most even of a few deals is kept
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    train: list[LabelledDialogue]
    validation: list[LabelledDialogue]
    test: list[LabelledDialogue]


@dataclass(frozen=True, eq=False)
class _Unit:
    """Dialogues that stay together."""

    dialogues: list[LabelledDialogue]
    scenario: str
    classes: frozenset[bool]  # of the user's pauses
    fixed: int | None  # the part that the manifest gives


def split_dialogues(dialogues: Sequence[LabelledDialogue], seed: int, with_test: bool = True) -> Split:
    """60:20:20, or 75:25 with no test part. A held-out part that the manifest names takes no other dialogues."""
    names = ["train", "validation", "test"][: 3 if with_test else 2]
    fixed = {item: names.index(item.split) for item in dialogues if item.split in names}
    if len(fixed) == len(dialogues) and 0 in fixed.values() and len(set(fixed.values())) < len(names):
        _log.info("The manifest leaves a held-out part empty, so it is drawn from the training dialogues.")
        fixed = {item: part for item, part in fixed.items() if part}
    shares = [3.0, *(0.0 if part in fixed.values() else 1.0 for part in range(1, len(names)))]
    train, validation, *test = _divide(dialogues, shares, seed, fixed)
    return Split(train, validation, test[0] if test else [])


def partition(dialogues: Sequence[LabelledDialogue], parts: int, seed: int) -> list[list[LabelledDialogue]]:
    """Parts of about equal size, whatever the manifest's split."""
    return _divide(dialogues, [1.0] * parts, seed, {})


def cross_validation(
    dialogues: Sequence[LabelledDialogue], folds: int, seed: int, validation_share: float = 0.25
) -> list[Split]:
    """Every dialogue is tested once. `validation_share` is taken from the rest of each fold."""
    splits = []
    for fold, test in enumerate(partition(dialogues, folds, seed)):
        tested = set(test)
        rest = [item for item in dialogues if item not in tested]
        train, validation = _divide(rest, [1 - validation_share, validation_share], seed + fold, {})
        splits.append(Split(train, validation, test))
    return splits


def _divide(
    dialogues: Sequence[LabelledDialogue], shares: list[float], seed: int, fixed: Mapping[LabelledDialogue, int]
) -> list[list[LabelledDialogue]]:
    for by_group in (True, False):
        units = _units(dialogues, fixed, by_group)
        generator = random.Random(seed)
        deals = [_deal(generator.sample(units, len(units)), shares) for _ in range(_SHUFFLES)]
        parts = min(deals, key=lambda deal: _unevenness(deal, shares))
        if _share_classes(parts):
            if not by_group:
                _log.warning("Too few groups of speakers to keep apart, so the same people are in several parts.")
            return [sorted((item for unit in part for item in unit.dialogues), key=_name) for part in parts]
    raise InputError(_obstacle(dialogues, len(shares), bool(fixed)))


def _name(dialogue: LabelledDialogue) -> str:
    return dialogue.name


def _classes(dialogues: Sequence[LabelledDialogue]) -> frozenset[bool]:
    return frozenset(pause.is_end for item in dialogues for pause in item.pauses if pause.of_user)


def _units(dialogues: Sequence[LabelledDialogue], fixed: Mapping[LabelledDialogue, int], by_group: bool) -> list[_Unit]:
    # A dialogue with no part of its own follows the rest of its group.
    group_parts = {item.group: fixed[item] for item in sorted(fixed, key=_name)}
    members = defaultdict(list)
    for index, item in enumerate(sorted(dialogues, key=_name)):
        group = (item.group if by_group else "") or item.copy_of
        members[group or index, fixed.get(item, group_parts.get(group) if group else None)].append(item)
    return [
        _Unit(items, Counter(item.scenario for item in items).most_common(1)[0][0], _classes(items), part)
        for (_, part), items in members.items()
    ]


def _deal(units: list[_Unit], shares: list[float]) -> list[list[_Unit]]:
    """Fills each scenario's quotas, and gives what is left over to the part that is furthest behind overall."""
    parts = [[unit for unit in units if unit.fixed == part] for part in range(len(shares))]
    scenarios = defaultdict(list)
    for unit in units:
        if unit.fixed is None:
            scenarios[unit.scenario].append(unit)
    behind = [0.0] * len(shares)
    for members in scenarios.values():
        quotas = [_size(members) * share / sum(shares) + 1e-9 if share else 0.0 for share in shares]
        behind = [owed + quota for owed, quota in zip(behind, quotas, strict=True)]
        for unit in members:
            size = len(unit.dialogues)
            *_, part = max((quota >= size, quota > 1e-6, behind[part], -part) for part, quota in enumerate(quotas))
            parts[-part].append(unit)
            quotas[-part] -= size
            behind[-part] -= size
    return parts


def _size(units: list[_Unit]) -> int:
    return sum(len(unit.dialogues) for unit in units)


def _unevenness(parts: list[list[_Unit]], shares: list[float]) -> float:
    sizes = [_size([unit for unit in part if unit.fixed is None]) for part in parts]
    return sum(abs(size - sum(sizes) * share / sum(shares)) for size, share in zip(sizes, shares, strict=True))


def _share_classes(parts: list[list[_Unit]]) -> bool:
    """Moves units that their parts can spare until every part has holds and ends. False if that cannot be done."""
    for part in parts:
        for is_end in (True, False):
            if any(is_end in unit.classes for unit in part):
                continue
            for donor in sorted(parts, key=_size, reverse=True):
                counts = Counter(label for unit in donor for label in unit.classes)
                spare = [
                    unit
                    for unit in donor
                    if unit.fixed is None and is_end in unit.classes and all(counts[kind] > 1 for kind in unit.classes)
                ]
                if spare:
                    moved = min(spare, key=lambda unit: len(unit.dialogues))
                    donor.remove(moved)
                    part.append(moved)
                    break
            else:
                return False
    return True


def _obstacle(dialogues: Sequence[LabelledDialogue], parts: int, by_manifest: bool) -> str:
    if dialogues and all(len(item.speakers) < 2 for item in dialogues):
        return "Every dialogue has only one speaker, so no turn ever ends. Annotate or record both speakers."
    classes = _classes(dialogues)
    if dialogues and not classes:
        return "The user has no labelled pauses. Check --user, and see what was dropped with `turn-models inspect`."
    if len(classes) == 1:
        cause = "ends" if True in classes else "holds"
        remedy = "Mark the pauses inside turns, or add audio" if True in classes else "Check the speakers' names"
        return f"The corpus has only one class: all of the user's pauses are {cause}. {remedy}."
    if (count := len({item.copy_of or item.name for item in dialogues})) < parts:
        counted = f"{count}, not counting copies," if count < len(dialogues) else count
        return (
            f"Too few dialogues: {counted} cannot be divided into {parts} parts for training and testing. "
            "Add dialogues, or cut a long recording into several."
        )
    ends, holds = (sum(is_end in _classes([item]) for item in dialogues) for is_end in (True, False))
    if by_manifest and min(ends, holds) >= parts:
        return "The manifest's split leaves a part without both holds and ends. Change or empty its split column."
    return (
        f"Too few dialogues have both classes: each of {parts} parts needs the user's holds and ends, "
        f"but {holds} have a hold and {ends} an end. Add dialogues."
    )
