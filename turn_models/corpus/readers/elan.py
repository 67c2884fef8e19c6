"""ELAN's .eaf, with dependent tiers and linked media."""

from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from turn_models.corpus.discovery.folders import exists
from turn_models.corpus.readers.annotation import UNTIMED, Annotation, Source
from turn_models.corpus.readers.documents import check_file, read_xml
from turn_models.corpus.readers.tiers import Interval, Tier, add_tiers
from turn_models.runtime.errors import InputError

_MAX_TIER_DEPTH = 20


def read(source: Source) -> list[Annotation]:
    import pympi

    annotation = Annotation(source.path)
    check_file(source.path)
    try:
        document = pympi.Eaf(str(source.path), suppress_version_warning=True)
        tiers = _tiers(document, annotation)
        for link in document.media_descriptors:
            urls = [link.get("RELATIVE_MEDIA_URL") or "", link.get("MEDIA_URL") or ""]
            names = [unquote(url).removeprefix("file://") for url in urls if url]
            for name in sorted(names, key=lambda name: not exists(source.path.parent / name))[:1]:
                # The time origin is the moment of the recording at which the annotation's clock starts.
                annotation.media[name] = -int(link.get("TIME_ORIGIN") or 0) / 1000
    except Exception as error:  # pympi raises the bare class
        read_xml(source.path)  # names the line, if the fault is in the XML
        raise InputError(f"{source.path}: not an ELAN document ({error!r}). Save it again from ELAN.") from None
    add_tiers(annotation, tiers, source)
    return [annotation]


def _tiers(document: Any, annotation: Annotation) -> list[Tier]:
    tiers: dict[str, Tier] = {}
    spans: dict[str, tuple[float, float]] = {}
    for _ in range(_MAX_TIER_DEPTH):
        for name, (aligned, referring, attributes, _) in document.tiers.items():
            parent = attributes.get("PARENT_REF")
            if name in tiers or (parent and parent not in tiers):
                continue
            found = _aligned(aligned, document.timeslots) | _referring(referring, spans)
            spans |= {key: interval[:2] for key, interval in found.items()}
            annotation.left_out[UNTIMED] += len(aligned) - len(found.keys() & aligned.keys())
            tiers[name] = Tier(name, list(found.values()), attributes.get("PARTICIPANT") or "", tiers.get(parent))
            tiers[name].timed = not referring
    return list(tiers.values())


def _aligned(entries: dict[str, Any], slots_ms: dict[str, int | None]) -> dict[str, Interval]:
    """Annotations that meet at a slot with no time are joined, since no pause can lie between them."""
    following = {entry[0]: entry for entry in entries.values() if slots_ms[entry[0]] is None}
    intervals = {}
    for key, (first, last, text, _) in entries.items():
        if (start_ms := slots_ms[first]) is not None:
            while slots_ms[last] is None and last in following:
                _, last, more, _ = following.pop(last)
                text = f"{text} {more}"
            if (end_ms := slots_ms[last]) is not None:
                intervals[key] = Interval(start_ms / 1000, end_ms / 1000, text or "", f"annotation {key}")
    return intervals


def _referring(entries: dict[str, Any], spans: dict[str, tuple[float, float]]) -> dict[str, Interval]:
    children = defaultdict(list)
    for key, (parent, text, *_) in entries.items():
        if parent in spans:
            children[parent].append((key, text or ""))
    return {
        own[0][0]: Interval(*spans[parent], " ".join(text for _, text in own), f"annotation {own[0][0]}")
        for parent, own in children.items()
    }
