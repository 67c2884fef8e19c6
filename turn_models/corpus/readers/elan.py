"""ELAN's .eaf, with dependent tiers and linked media. It is read as plain XML, since scripts write it loosely."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from turn_models.corpus.discovery.folders import exists
from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.documents import read_xml
from turn_models.corpus.readers.tables import parse_number
from turn_models.corpus.readers.tiers import Interval, Tier, add_tiers
from turn_models.runtime.errors import InputError

_MAX_TIER_DEPTH = 20
_REMEDY = "Save it again from ELAN."


class _Place(NamedTuple):
    """The timed annotation that an annotation lies under, and its order there."""

    start_s: float | None
    end_s: float | None
    root: str
    order: tuple[int, ...] = ()


def read(source: Source) -> list[Annotation]:
    document = read_xml(source.path)
    if not document.tag.endswith("ANNOTATION_DOCUMENT"):
        raise InputError(f"{source.path}: not an ELAN document. {_REMEDY}")
    annotation = Annotation(source.path)
    for link in document.iterfind(".//{*}MEDIA_DESCRIPTOR"):
        urls = [link.get("RELATIVE_MEDIA_URL"), link.get("MEDIA_URL")]
        names = [unquote(url).removeprefix("file://") for url in urls if url]
        for name in sorted(names, key=lambda name: not exists(source.path.parent / name))[:1]:
            # The time origin is the moment of the recording at which the annotation's clock starts.
            annotation.media[name] = -(_seconds(link.get("TIME_ORIGIN"), source) or 0)
    add_tiers(annotation, _tiers(document, source), source)
    return [annotation]


def _seconds(milliseconds: str | None, source: Source) -> float | None:
    if not milliseconds:
        return None
    if (number := parse_number(milliseconds)) is None:
        raise InputError(f"{source.path}: the time {milliseconds[:40]!r} is not a number. {_REMEDY}")
    return number / 1000


def _tiers(document: Element, source: Source) -> list[Tier]:
    slots = document.iterfind(".//{*}TIME_SLOT")
    slots_s = {slot.get("TIME_SLOT_ID"): _seconds(slot.get("TIME_VALUE"), source) for slot in slots}
    waiting = document.findall(".//{*}TIER")
    names = {element.get("TIER_ID", "") for element in waiting}
    tiers: list[Tier] = []
    places: dict[str | None, _Place] = {}
    for _ in range(_MAX_TIER_DEPTH):
        done = {tier.name: tier for tier in tiers}
        ready = [e for e in waiting if e.get("PARENT_REF") in done or e.get("PARENT_REF") not in names]
        waiting = [element for element in waiting if element not in ready]
        for element in ready:
            aligned, referring = (element.findall(f".//{{*}}{kind}_ANNOTATION") for kind in ("ALIGNABLE", "REF"))
            placed = _aligned(aligned, slots_s) | _referring(referring, places)
            if lost := [entry.get("ANNOTATION_ID") for entry in referring if entry not in placed]:
                raise InputError(f"{source.path}, annotation {lost[0]}: what it refers to is missing. {_REMEDY}")
            places |= {entry.get("ANNOTATION_ID"): place for entry, place in placed.items()}
            name, participant = element.get("TIER_ID", ""), element.get("PARTICIPANT", "").strip()
            tier = Tier(name, [], participant, done.get(element.get("PARENT_REF", "\0")), timed=not referring)
            tiers.append(_filled(tier, placed))
    if waiting:
        raise InputError(f"{source.path}: tiers depend on each other, or are over {_MAX_TIER_DEPTH} deep. {_REMEDY}")
    return tiers


def _aligned(entries: list[Element], slots_s: dict[str | None, float | None]) -> dict[Element, _Place]:
    """Annotations that meet at a slot with no time are joined, since no pause can lie between them."""
    slots = {entry: (entry.get("TIME_SLOT_REF1"), entry.get("TIME_SLOT_REF2")) for entry in entries}
    following = {first: entry for entry, (first, _) in slots.items() if slots_s.get(first) is None}
    ends = {last for _, last in slots.values()}
    places: dict[Element, _Place] = {}
    for entry, (first, last) in slots.items():
        if first not in following or first not in ends:
            chain = [entry]
            while last in following and last != first:
                chain.append(following.pop(last))
                last = slots[chain[-1]][1]
            root = entry.get("ANNOTATION_ID", "")
            if entry not in places:
                places |= {e: _Place(slots_s.get(first), slots_s.get(last), root, (n,)) for n, e in enumerate(chain)}
    return {entry: places.get(entry, _Place(None, None, entry.get("ANNOTATION_ID", ""))) for entry in entries}


def _referring(entries: list[Element], places: dict[str | None, _Place]) -> dict[Element, _Place]:
    """The parts of a subdivision name the part before them, and may be written in any order."""
    following = {entry.get("PREVIOUS_ANNOTATION"): entry for entry in entries if entry.get("PREVIOUS_ANNOTATION")}
    ranks: dict[Element, int] = {}
    for first in sorted(entries, key=lambda entry: bool(entry.get("PREVIOUS_ANNOTATION"))):
        entry: Element | None = first
        while entry is not None and entry not in ranks:
            ranks[entry] = len(ranks)
            entry = following.get(entry.get("ANNOTATION_ID"))
    parents = {entry: places.get(entry.get("ANNOTATION_REF")) for entry in entries}
    return {entry: place._replace(order=(*place.order, ranks[entry])) for entry, place in parents.items() if place}


def _filled(tier: Tier, placed: dict[Element, _Place]) -> Tier:
    """One interval for all the annotations that share their times."""
    texts = defaultdict(list)
    for entry, place in placed.items():
        texts[place[:3]].append((place.order, entry.findtext("{*}ANNOTATION_VALUE") or ""))
    for (start_s, end_s, root), parts in texts.items():
        text = " ".join(text for _, text in sorted(parts)).strip()
        tier.written.append((start_s, end_s, text))
        if start_s is not None and end_s is not None:
            tier.intervals.append(Interval(start_s, end_s, text, f"annotation {root}"))
    return tier
