"""Tells which tiers hold whose speech, for ELAN and Praat alike."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from turn_models.corpus.backchannels import WordList
from turn_models.corpus.names import fold, some
from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.conventions import WORDLESS, clean
from turn_models.corpus.readers.records import names_speakers
from turn_models.corpus.readers.spans import SpanIndex, Written, covered_share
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
# Speech tiers from the finest. Any other lies between a phrase and a sentence.
_LEVELS = {"ipu": 1, "phrase": 2, "sentence": 4, "turn": 5, "ref": 5}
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
    written: list[Written] = field(default_factory=list)  # in the file's order, where some may have no times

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
    def level(self) -> int:
        """How coarse its units are, from 0 for words."""
        words = re.findall(r"[a-z]+?(?=s?(?![a-z]))", self.name.lower())
        return 0 if self.role == "word" else next((_LEVELS[word] for word in words if word in _LEVELS), 3)

    @property
    def speaker(self) -> str:
        return self.participant or (self.parent.speaker if self.parent else self.speaker_in_name)

    @property
    def speaker_in_name(self) -> str:
        rest = self.name
        for role in ("label", "backchannel", "act", "word", "speech"):
            rest = _ROLES[role].sub("", rest)
        rest = rest.strip(' _-.:@/"') if rest != self.name else rest.strip()
        return "" if fold(rest) in _GENERIC else rest

    @property
    def is_listeners(self) -> bool:
        """Whether it mostly holds backchannels, or speech that was not transcribed."""
        said = [clean(_transcript(text, self)) for text in {interval.text for interval in self.intervals} if text]
        lists = WordList.load("en"), WordList.load("ja")
        heard = [not words.text or any(own.is_backchannel(words.text) for own in lists) for words in said if words]
        return sum(heard) > len(heard) / 2

    @property
    def is_coded(self) -> bool:
        """Whether it holds a few codes over and over, as a tier of gaze does."""
        repeats = len(self.intervals) >= 20 and len({interval.text for interval in self.intervals}) <= 6
        return repeats and self.name != self.participant and not self.is_listeners


def add_tiers(annotation: Annotation, tiers: list[Tier], source: Source) -> None:
    """Add each speaker's finest tier of speech, with the acts, utterances and backchannels of their other tiers."""
    tiers = _split_by_speaker([tier for tier in tiers if tier.intervals or tier.written], source)
    speech = _asked_for(tiers, source, annotation) if source.settings.tiers else _found(tiers, source)
    used = set(speech)
    for tier, speaker in speech.items():
        beside = [other for other in tiers if other not in speech and fold(other.speaker) == fold(tier.speaker)]
        used |= {other for other in beside if other.role != "other"}
        _add_speech(annotation, tier, speaker, beside)
    if unused := [tier for tier in tiers if tier not in used]:
        annotation.notes.append(
            f"tiers not read as speech (--tiers picks others): {some((t.name for t in unused), 12)}"
        )
    for tier in unused:
        # A translation or a coding lies over the speech that was read. A speaker who was not picked talks in its gaps.
        if tier.role in ("word", "speech") and not tier.is_coded and _share_in_overlap(tier, list(speech)) < 0.5:
            for interval in tier.intervals:
                annotation.leave_out("rows of a speaker's tier that was not picked", *interval[:3])


def _add_speech(annotation: Annotation, tier: Tier, speaker: str, beside: list[Tier]) -> None:
    marks = {other.role: SpanIndex(other.intervals) for other in sorted(beside, key=lambda other: -other.level)}
    acts, labels, listening = marks.get("act"), marks.get("label"), marks.get("backchannel")
    units = (marks.get("speech") if tier.role == "word" else None) or acts
    coarser = [t for t in beside if t.role == "speech" and (t is tier.parent or t.level > tier.level)]
    intervals = _with_bare_units(tier, coarser)
    for start_s, end_s, text, where in intervals:
        unit, act, label, listens = (index and index.at(start_s, end_s) for index in (units, acts, labels, listening))
        marked = tier.role == "backchannel" or bool(listens) or bool(label and label.text == "backchannel")
        details = act.text if act else "", f"{unit.start_s:.3f}" if unit else "", marked
        annotation.add(where, speaker, start_s, end_s, _transcript(text, tier), *details)
    for other in (tier, *coarser):
        annotation.leave_out_untimed(other.written)
    spoken = SpanIndex(intervals)
    for interval in (interval for other in beside if other.role == "backchannel" for interval in other.intervals):
        if not spoken.over(*interval[:2]):
            annotation.add(interval.where, speaker, *interval[:3], backchannel=True)


def _with_bare_units(tier: Tier, coarser: list[Tier]) -> list[Interval]:
    """The tier's intervals, and those of the speaker's coarser tiers that have nothing finer under them."""
    intervals = list(tier.intervals)
    for other in sorted(coarser, key=lambda other: other.level):
        finer = SpanIndex(intervals)
        for interval in other.intervals:
            if not finer.over(*interval[:2]):
                # A tier of turns may hold the speaker's name, and one of references a running number.
                wordless = interval.text == tier.speaker or re.fullmatch(r"\S*\d", interval.text)
                intervals.append(interval._replace(text=WORDLESS) if wordless else interval)
    return intervals


def _transcript(text: str, tier: Tier) -> str:
    """Child-language corpora write `0.` for speech that is not transcribed."""
    return WORDLESS if text.strip() in ("0.", "0 .") and tier.role != "word" else text


def _split_by_speaker(tiers: list[Tier], source: Source) -> list[Tier]:
    """Where one tier says who speaks and the others what is said, each speaker gets their share of the others."""
    naming = [tier for tier in tiers if re.fullmatch(r"speakers?|diari[sz]ation|話者", fold(tier.name))][:1]
    if not naming and not any(tier.speaker for tier in tiers if tier.role in ("word", "speech")):
        naming = [tier for tier in tiers if fold(tier.name) in ("turn", "turns")]
    named = [interval for tier in naming for interval in tier.intervals]
    if len(named) < 4 or not names_speakers([interval.text for interval in named], source.path):
        return tiers
    said = [tier for tier in tiers if tier not in naming and tier.role != "other"]
    turns = SpanIndex(named)
    shares = defaultdict(list)
    for tier in said:
        for interval in tier.intervals:
            if turn := turns.at(*interval[:2]):
                shares[tier.name, turn.text].append(interval)
            elif clean(interval.text):
                raise InputError(f"{source.path}, {interval.where}: no speaker is marked there. Mark one.")
    for turn in named:
        shares["turns", turn.text].append(turn._replace(text=""))
    unread = [tier for tier in tiers if tier not in naming and tier not in said]
    return [Tier(name, intervals, speaker) for (name, speaker), intervals in shares.items()] + unread


def _asked_for(tiers: list[Tier], source: Source, annotation: Annotation) -> dict[Tier, str]:
    given: dict[Tier, str] = {}
    for entry in source.settings.tiers:
        speaker, _, pattern = entry.rpartition("=")
        # Brackets are common in tier names, so only * and ? are special.
        given |= {tier: speaker for tier in tiers if fnmatchcase(fold(tier.name), fold(pattern).replace("[", "[[]"))}
    if tiers and not given:
        raise _undecided(tiers, source, f"no tier matches --tiers={','.join(source.settings.tiers)}")
    chosen = {tier: speaker or tier.speaker for tier, speaker in given.items()}
    for speaker in dict.fromkeys(chosen.values()):
        own = [tier for tier in chosen if not given[tier] and tier.speaker == speaker and tier.role != "backchannel"]
        if len(own) > 1:
            apart = not all(fold(speaker) in fold(tier.name) for tier in own) and not any(t.parent in own for t in own)
            chosen |= {tier: tier.speaker_in_name or speaker for tier in own if apart}
            annotation.notes.append(
                f"the tiers {some(tier.name for tier in own)} all belong to {speaker or 'one speaker'}, and were read "
                f"as {some(dict.fromkeys(chosen[tier] for tier in own))} (--tiers=SPEAKER=TIER says otherwise)"
            )
    return chosen


def _found(tiers: list[Tier], source: Source) -> dict[Tier, str]:
    candidates = [tier for tier in tiers if tier.role in ("word", "speech")]
    if len({tier.speaker for tier in candidates if not tier.is_coded}) >= 2:
        candidates = [tier for tier in candidates if not (tier.is_coded and _share_in_overlap(tier, candidates) > 0.5)]
    if named := [tier for tier in candidates if tier.speaker]:
        # A tier of everyone's turns or sentences adds nothing to the speakers' finer tiers.
        coarsest = max(min(t.level for t in named if t.speaker == tier.speaker) for tier in named)
        candidates = [tier for tier in candidates if tier.speaker or tier.level <= coarsest]
    by_speaker = defaultdict(list)
    for tier in candidates:
        by_speaker[tier.speaker].append(tier)

    chosen = {}
    for speaker, own in by_speaker.items():
        # A parent may hold only the times, or a running number, of the speech that is written below it.
        own = [tier for tier in own if tier.role == "word"] or [t for t in own if all(o.parent is not t for o in own)]
        finest = min(tier.level for tier in own)
        own = [tier for tier in own if tier.level == finest]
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
    if sum(not tier.is_listeners for tier in shadows) > (1 if len(chosen) == 2 else 0):
        raise _undecided(tiers, source, "it is not plain which tiers are speakers")
    return chosen


def _share_in_overlap(tier: Tier, tiers: list[Tier]) -> float:
    others = [interval[:2] for other in tiers if other is not tier for interval in other.intervals]
    return covered_share([interval[:2] for interval in tier.intervals], others)


def _undecided(tiers: list[Tier], source: Source, cause: str) -> InputError:
    listed = some((f"{tier.name!r} ({len(tier.intervals)})" for tier in tiers), 40)
    return InputError(f"{source.path}: {cause}. Its tiers are {listed}. Pick the speech with --tiers=TIER,TIER.")
