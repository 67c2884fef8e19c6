"""Tells which tiers hold whose speech, for ELAN and Praat alike."""

import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from turn_models.corpus.names import fold, some
from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.conventions import clean
from turn_models.corpus.readers.overlap import covered_share
from turn_models.corpus.readers.records import names_speakers
from turn_models.runtime.errors import InputError

# A word in a tier's name, to what the tier holds. The first role that fits wins.
_ROLES = {
    role: re.compile(rf"(?<![a-z])(?:{words})s?(?![a-z])", re.I)
    for role, words in {
        "other": "gaze|gesture|nod|head|hand|face|posture|smile|laugh|laughter|noise|event|action|phone|phoneme|"
        "phonetic|syllable|mora|tone|pitch|prosody|translation|gloss|morph|morpheme|pos|lemma|note|comment|topic|"
        "task|phase|emotion|silence|pause|overlap|gap|ft|ge|mb|視線|ジェスチャー?|うなずき|頷き|動作|笑い|翻訳|音素|コメント|備考",
        "label": "label",
        "backchannel": "backchannel|bc|相槌|相づち|あいづち",
        "act": "(?:dialog(?:ue)?[ _-]?|speech[ _-]?)?act|da|move|対話行為|談話行為",
        "word": "word|token|単語",
        "speech": "utterance|utt|speech|transcript|transcription|text|tx|ort|orthography|phrase|sentence|ipu|turn|"
        "segment|発話|書き起こし",
    }.items()
}
_GENERIC = ("speaker", "default", "tier", "話者")


class Interval(NamedTuple):
    start_s: float
    end_s: float
    text: str
    where: str


@dataclass(eq=False)
class Tier:
    name: str
    intervals: list[Interval]
    participant: str = ""
    parent: "Tier | None" = None
    timed: bool = True  # false where it only borrows its parent's times

    @property
    def role(self) -> str:
        if self.participant and self.name == self.participant:
            return "speech"
        named = next((role for role, words in _ROLES.items() if words.search(self.name)), None)
        below_text = self.parent and any(interval.text for interval in self.parent.intervals)
        if named == "word" and not self.timed:
            named = None  # words with no times of their own say no more than their utterance
        return named or ("other" if below_text else "speech")

    @property
    def speaker(self) -> str:
        if self.participant or self.parent:
            return self.participant or (self.parent.speaker if self.parent else "")
        rest = self.name
        for role in ("label", "backchannel", "act", "word", "speech"):
            rest = _ROLES[role].sub("", rest)
        rest = rest.strip(' _-.:@/"') if rest != self.name else rest.strip()
        return "" if fold(rest) in _GENERIC else rest

    @property
    def is_coded(self) -> bool:
        """Whether it holds a few codes over and over, as a tier of gaze does."""
        return len(self.intervals) >= 20 and len({interval.text for interval in self.intervals}) <= 6


def add_tiers(annotation: Annotation, tiers: list[Tier], source: Source) -> None:
    """Add each speaker's finest tier of speech, with the acts, utterances and backchannels of their other tiers."""
    tiers = _split_by_speaker([tier for tier in tiers if tier.intervals], source)
    speech = _asked_for(tiers, source) if source.settings.tiers else _found(tiers, source)
    used = set(speech)
    for tier, speaker in speech.items():
        beside = {t.role: t for t in tiers if t not in speech and fold(t.speaker) == fold(tier.speaker)}
        marks = {role: _Marks(other) for role, other in beside.items() if role != "other"}
        used |= {beside[role] for role in marks}
        acts, labels, listening = marks.get("act"), marks.get("label"), marks.get("backchannel")
        units = (marks.get("speech") if tier.role == "word" else None) or acts
        for interval in tier.intervals:
            unit = units.at(interval) if units else None
            act = acts.at(interval) if acts else None
            label = labels.at(interval) if labels else None
            marked = tier.role == "backchannel" or bool(listening and listening.at(interval))
            marked |= bool(label and label.text == "backchannel")
            details = act.text if act else "", f"{unit.start_s:.3f}" if unit else "", marked
            annotation.add(interval.where, speaker, *interval[:3], *details)
        if listening:
            spoken = _Marks(tier)
            for interval in listening.intervals:
                if not spoken.overlaps(interval):
                    annotation.add(interval.where, speaker, *interval[:3], backchannel=True)
    if unused := [tier.name for tier in tiers if tier not in used]:
        annotation.notes.append(f"tiers not read as speech (--tiers picks others): {some(unused, 12)}")


def _split_by_speaker(tiers: list[Tier], source: Source) -> list[Tier]:
    """Where one tier says who speaks and the others what is said, each speaker gets their share of the others."""
    naming = [tier for tier in tiers if re.fullmatch(r"speakers?|diari[sz]ation|話者", fold(tier.name))]
    labels = [interval.text for interval in naming[0].intervals] if naming else []
    if len(labels) < 4 or not names_speakers(labels, source.path):
        return tiers
    said = [tier for tier in tiers if tier not in naming and tier.role != "other"]
    turns = _Marks(naming[0])
    shares = defaultdict(list)
    for tier in said or [Tier("speech", [turn._replace(text="") for turn in turns.intervals])]:
        for interval in tier.intervals:
            if turn := turns.at(interval):
                shares[tier.name, turn.text].append(interval)
            elif clean(interval.text):
                raise InputError(f"{source.path}, {interval.where}: no speaker is marked there. Mark one.")
    unread = [tier for tier in tiers if tier not in naming and tier not in said]
    return [Tier(name, intervals, speaker) for (name, speaker), intervals in shares.items()] + unread


class _Marks:
    def __init__(self, tier: Tier) -> None:
        self.intervals = sorted(tier.intervals)
        self._starts_s = [interval.start_s for interval in self.intervals]

    def _latest(self, time_s: float) -> Interval | None:
        place = bisect_right(self._starts_s, time_s)
        return self.intervals[place - 1] if place else None

    def at(self, interval: Interval) -> Interval | None:
        middle_s = (interval.start_s + interval.end_s) / 2
        found = self._latest(middle_s)
        return found if found and middle_s <= found.end_s else None

    def overlaps(self, interval: Interval) -> bool:
        found = self._latest(interval.end_s - 1e-3)
        return bool(found and found.end_s > interval.start_s + 1e-3)


def _asked_for(tiers: list[Tier], source: Source) -> dict[Tier, str]:
    chosen = {}
    for entry in source.settings.tiers:
        speaker, _, pattern = entry.rpartition("=")
        # Brackets are common in tier names, so only * and ? are special.
        for tier in tiers:
            if fnmatchcase(fold(tier.name), fold(pattern).replace("[", "[[]")):
                chosen[tier] = speaker or tier.speaker
    if tiers and not chosen:
        raise _undecided(tiers, source, f"no tier matches --tiers={','.join(source.settings.tiers)}")
    return chosen


def _found(tiers: list[Tier], source: Source) -> dict[Tier, str]:
    candidates = [tier for tier in tiers if tier.role in ("word", "speech")]
    if len({tier.speaker for tier in candidates if not tier.is_coded}) >= 2:
        candidates = [tier for tier in candidates if not (tier.is_coded and _share_in_overlap(tier, candidates) > 0.5)]
    by_speaker = defaultdict(list)
    for tier in candidates:
        by_speaker[tier.speaker].append(tier)

    chosen = {}
    for speaker, own in by_speaker.items():
        # A parent may hold only the times, or a running number, of the speech that is written below it.
        own = [tier for tier in own if tier.role == "word"] or [t for t in own if all(o.parent is not t for o in own)]
        if len(own) != 1:
            raise _undecided(tiers, source, f"several tiers could be the speech of {speaker or 'one speaker'}")
        chosen[own[0]] = speaker
    for tier in tiers:
        if tier.role == "backchannel" and tier.speaker and tier.speaker not in by_speaker:
            chosen[tier] = tier.speaker  # a listener who says nothing else

    if tiers and not chosen:
        raise _undecided(tiers, source, "no tier is plainly speech")
    if len(chosen) > 1 and "" in chosen.values():
        raise _undecided(tiers, source, "a tier of speech names no speaker")
    # A translation or a coding lies over the speech that it describes. Of two tiers, one may be a quiet listener's.
    shadows = [tier for tier in chosen if not tier.participant and _share_in_overlap(tier, list(chosen)) > 0.7]
    if len(shadows) > (len(chosen) == 2):
        raise _undecided(tiers, source, "it is not plain which tiers are speakers")
    return chosen


def _share_in_overlap(tier: Tier, tiers: list[Tier]) -> float:
    others = [interval[:2] for other in tiers if other is not tier for interval in other.intervals]
    return covered_share([interval[:2] for interval in tier.intervals], others)


def _undecided(tiers: list[Tier], source: Source, cause: str) -> InputError:
    listed = some((f"{tier.name!r} ({len(tier.intervals)})" for tier in tiers), 40)
    return InputError(f"{source.path}: {cause}. Its tiers are {listed}. Pick the speech with --tiers=TIER,TIER.")
