"""What a corpus holds, in figures: Lala's Table 1, the pauses' lengths, what was left out, and if it is enough."""

import logging
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from turn_models.corpus.dialogue import LabelledDialogue, Pause
from turn_models.corpus.discovery.manifest import write_manifest
from turn_models.corpus.load import Corpus, survey_corpus
from turn_models.corpus.names import find_name, some
from turn_models.corpus.settings import CorpusSettings
from turn_models.corpus.splits import split_dialogues
from turn_models.corpus.writers import ipu_labels
from turn_models.options import option
from turn_models.runtime.errors import InputError

ALL = "all"
HOLD_EDGES_MS = (300, 400, 500, 700, 1000, 1500, 2000, 3000)
GAP_EDGES_MS = (-500, -200, 0, 200, 500, 1000, 2000, 3000)
TIMELINE_S = 30
_CUT_IN = 0.1
_ENOUGH_TEST_PAUSES = 200  # of each class; this many holds give a cut-in rate of 10% to about 4 points


@dataclass(frozen=True, kw_only=True)
class InspectSettings(CorpusSettings):
    json: bool = option(False, "Print one JSON object in place of the text.")
    timeline: str | None = option(None, "The dialogue whose timeline is shown. The first when not given.")
    timeline_start_s: float | None = option(None, f"Where the timeline's {TIMELINE_S} seconds start.", low=0, high=1e6)
    draft_manifest: Path | None = option(None, "Write a manifest of what was found to this new file, to be edited.")


def inspect_corpus(settings: InspectSettings) -> dict[str, Any]:
    """The figures as JSON values. Problems are listed under "problems", beside all that could be read."""
    if settings.draft_manifest and settings.draft_manifest.exists():
        raise InputError(f"{settings.draft_manifest} exists already. Give --draft_manifest a new file.")
    corpus = survey_corpus(settings)
    dialogues = corpus.dialogues
    pauses = [pause for dialogue in dialogues for pause in dialogue.pauses]
    speakers = sorted({speaker for dialogue in dialogues for speaker in dialogue.speakers})
    if settings.draft_manifest and corpus.entries:
        _draft_manifest(corpus, settings.draft_manifest, settings.user)
    return {
        "dialogues": len(dialogues),
        "speakers": len(speakers),
        "ipus": sum(len(dialogue.ipus) for dialogue in dialogues),
        "ends": sum(pause.is_end for pause in pauses),
        "holds": sum(not pause.is_end for pause in pauses),
        "hours": round(sum(max(ipu.end_s for ipu in dialogue.ipus) for dialogue in dialogues) / 3600, 4),
        "language": corpus.language,
        "speaker_names": speakers,
        "users": sorted({dialogue.user for dialogue in dialogues} - {""}),
        "groups": len({dialogue.group for dialogue in dialogues} - {""}),
        "with_audio": sum(bool(dialogue.tracks) for dialogue in dialogues),
        "with_text": sum(dialogue.has_text for dialogue in dialogues),
        "synthetic": sum(dialogue.synthetic for dialogue in dialogues),
        "table": _table(dialogues),
        "hold_histogram": _histogram((pause for pause in pauses if not pause.is_end), HOLD_EDGES_MS),
        "gap_histogram": _histogram((pause for pause in pauses if pause.is_end), GAP_EDGES_MS),
        "timeline": _timeline(corpus, settings),
        "dropped": dict(Counter(why for dialogue in dialogues for why in dialogue.dropped.values()).most_common()),
        "left_out": dict((+corpus.log.left_out).most_common()),
        "sufficiency": _sufficiency(dialogues),
        "notes": [{"note": remark, "about": list(about)} for remark, about in corpus.log.remarks.items()],
        "problems": corpus.log.problems,
    }


def _draft_manifest(corpus: Corpus, path: Path, user: str | None) -> None:
    """Dialogues whose audio failed its check are listed too, since the manifest is where that is put right."""
    for entry in corpus.entries:
        entry.update(user=user or entry.dialogue.user)
    write_manifest(path, ((entry.dialogue, entry.annotation_files) for entry in corpus.entries))
    logging.getLogger(__name__).info("Wrote %s. Fill in the scenarios, the groups of speakers and the user.", path)


def _table(dialogues: Sequence[LabelledDialogue]) -> list[dict[str, Any]]:
    """A row for each scenario and role, and rows for all of each where there are several."""
    several = len({dialogue.scenario for dialogue in dialogues}) > 1
    ipus: Counter[tuple[str | None, str | None]] = Counter()
    pauses: dict[tuple[str | None, str | None], list[Pause]] = defaultdict(list)
    for dialogue in dialogues:
        for scenario in (dialogue.scenario, None) if several else (dialogue.scenario,):
            ipus.update((scenario, ipu.speaker) for ipu in dialogue.ipus)
            ipus[scenario, None] += len(dialogue.ipus)
            pauses[scenario, None] += dialogue.pauses
            for pause in dialogue.pauses:
                pauses[scenario, pause.ipu.speaker].append(pause)
    rows = []
    for key in sorted(ipus, key=lambda key: [(name is None, name) for name in key]):
        gaps_s, holds_s = ([pause.gap_s for pause in pauses[key] if pause.is_end == kind] for kind in (True, False))
        rows.append(
            {
                "scenario": key[0] or ALL,
                "role": key[1] or ALL,
                "ipus": ipus[key],
                "holds": len(holds_s),
                "ends": len(gaps_s),
                "end_share": round(len(gaps_s) / len(pauses[key]), 4) if pauses[key] else None,
                "mean_hold_ms": round(1000 * fmean(holds_s)) if holds_s else None,
                "mean_gap_ms": round(1000 * fmean(gaps_s)) if gaps_s else None,
            }
        )
    return rows


def _histogram(pauses: Iterable[Pause], edges_ms: Sequence[int]) -> list[dict[str, int | None]]:
    counts = Counter(bisect_left(edges_ms, round(1000 * pause.gap_s, 3)) for pause in pauses)
    bounds = zip((None, *edges_ms), (*edges_ms, None), strict=True)
    return [{"over_ms": low, "up_to_ms": high, "count": counts[place]} for place, (low, high) in enumerate(bounds)]


def _timeline(corpus: Corpus, settings: InspectSettings) -> dict[str, Any] | None:
    dialogues = {dialogue.name: dialogue for dialogue in corpus.dialogues}
    name = find_name(settings.timeline, dialogues) if settings.timeline else next(iter(dialogues), None)
    if name is None:
        if not corpus.log.problems:
            raise InputError(f"--timeline={settings.timeline} is not a dialogue. There are {some(dialogues)}.")
        return None
    dialogue = dialogues[name]
    start_s = math.floor(dialogue.ipus[0].start_s) if settings.timeline_start_s is None else settings.timeline_start_s
    shown = [
        {"speaker": ipu.speaker, "start_s": ipu.start_s, "end_s": ipu.end_s, "label": label, "text": ipu.text}
        for ipu, label in zip(dialogue.ipus, ipu_labels(dialogue), strict=True)
        if ipu.end_s > start_s and ipu.start_s < start_s + TIMELINE_S
    ]
    return {"dialogue": name, "start_s": start_s, "end_s": start_s + TIMELINE_S, "ipus": shown}


def _sufficiency(dialogues: Sequence[LabelledDialogue]) -> dict[str, Any]:
    """Judged by the split that training would make, and by how exactly its test part measures a cut-in rate."""
    try:
        test = split_dialogues(dialogues, seed=0).test
    except InputError as error:
        return {"can_train": False, "enough": False, "verdict": f"Not enough to train on. {error}"}
    counts = Counter(pause.is_end for dialogue in test for pause in dialogue.pauses if pause.of_user)
    holds, ends = counts[False], counts[True]
    points = 196 * math.sqrt(_CUT_IN * (1 - _CUT_IN) / holds)
    measure = (
        f"The test part would have {holds:,} holds and {ends:,} ends, "
        f"so a cut-in rate of {_CUT_IN:.0%} is measured to about ±{points:.0f} points at best."
    )
    lack = _ENOUGH_TEST_PAUSES / min(holds, ends)
    verdict = f"Enough to train on. {measure}"
    if lack > 1:
        verdict = f"Enough to try training, but little. {measure} Aim for {math.ceil(lack)} times as much."
    return {"can_train": True, "enough": lack <= 1, "verdict": verdict}
