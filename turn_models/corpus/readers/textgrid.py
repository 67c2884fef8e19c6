"""Praat's TextGrid, in its long and short text forms."""

import re

from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.tiers import Interval, Tier, add_tiers
from turn_models.runtime.errors import InputError


def read(source: Source) -> list[Annotation]:
    from praatio.utilities import errors, textgrid_io

    text = source.text()
    remedy = "Open it in Praat and choose Save as text file."
    if "ooTextFile" not in text[:200]:
        raise InputError(f"{source.path}: not a TextGrid in text form. {remedy}")
    try:
        grid = textgrid_io.parseTextgridStr(text.lstrip() + "\n", includeEmptyIntervals=True)
        tiers = [
            Tier(
                tier["name"],
                [
                    Interval(float(start), float(end), label, f"tier {tier['name']!r}, interval {number}")
                    for number, (start, end, label) in enumerate(tier["entries"], 1)
                    if label.strip()
                ],
            )
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
        ]
    except (errors.PraatioException, ValueError, LookupError) as error:
        raise InputError(f"{source.path}: the TextGrid is damaged ({error}). {remedy}") from None

    # The parser gives what there is of a file that was cut short.
    declared = [int(size) for size in re.findall(r"(?m)^\s*intervals: size = (\d{1,9})\s*$", text)]
    if sum(declared) > sum(len(tier["entries"]) for tier in grid["tiers"]):
        raise InputError(f"{source.path}: the TextGrid has fewer intervals than it declares. Is it cut short? {remedy}")
    annotation = Annotation(source.path)
    add_tiers(annotation, tiers, source)
    return [annotation]
