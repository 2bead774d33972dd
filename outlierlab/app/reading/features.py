"""A table's features: their names, what annotates them, and repeats kept apart."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from outlierlab.app.reading.descriptions import Description
from outlierlab.app.reading.limits import MAX_NAME_CHARACTERS, check_limit
from outlierlab.app.reading.numbers import is_absent, small_number
from outlierlab.app.reading.options import ReadOptions
from outlierlab.app.reading.wording import listed
from outlierlab.models.errors import InputError
from outlierlab.models.table import Feature

RUN_ID = re.compile(r"(ft|f|cp|x|v|var|id|row|peak|feature|cluster)?[ _]?\d+|m[\d.]+t[\d._]+|[\d._/@]+(m/z|n)?", re.I)
UNIDENTIFIED = re.compile(r"unknown|w/o ms2.*|no ms2.*", re.IGNORECASE)
OWN_NAME = re.compile(r"(?P<mz>\d+\.\d+)@(?P<minutes>\d+\.\d+)( \(\d+\))?")
PROGENESIS_NAME = re.compile(r"(?P<minutes>\d+\.\d+)_(?P<mz>\d+\.\d+)(m/z|n)")
LONGEST_RUN_IN_MINUTES = 60


def feature_named(name: str) -> Feature:
    """The feature of a heading, which may spell out an m/z and a retention time."""
    if name[:1].isdigit() and (parts := OWN_NAME.fullmatch(name) or PROGENESIS_NAME.fullmatch(name)):
        mz, minutes = small_number(parts["mz"]), small_number(parts["minutes"])
        if mz and minutes is not None:
            return Feature(name, mz=mz, retention_time=minutes, named=False)
    return Feature(name)


def annotated_features(
    annotations: Mapping[str, Description],
    count: int,
    place: Callable[[int], str],
    options: ReadOptions,
    *,
    untargeted: bool,
) -> list[Feature]:
    """Features from their annotations. In an untargeted export a name is only this run's guess, so it is a label."""

    def texts(kind: str) -> Sequence[str]:
        return annotations[kind].cells if kind in annotations else [""] * count

    times = _minutes(annotations["retention_time"], options) if "retention_time" in annotations else [None] * count
    features = []
    for at, (name, identifier, mass, time, accession) in enumerate(
        zip(texts("name"), texts("id"), texts("mz"), times, texts("hmdb"), strict=True)
    ):
        mz = small_number(mass) if mass else None
        hmdb = None if not accession or is_absent(accession) else accession.strip()[:MAX_NAME_CHARACTERS]
        # "Na" is sodium.
        if (is_absent(name) and name != "Na") or UNIDENTIFIED.fullmatch(name.strip()):
            name = "" if identifier.strip() or mz else name
        has_name = bool(name.strip()) and not RUN_ID.fullmatch(name.strip())
        if mz and mz > 0 and time is not None and (untargeted or not has_name):
            label = name.strip()[:MAX_NAME_CHARACTERS] if has_name else None
            features.append(Feature(f"{mz:.5f}@{time:.3f}", label, mz, time, hmdb, named=False))
        elif not (name := name if name.strip() else identifier if identifier.strip() else mass).strip():
            raise InputError(f"{place(at)} has values but no feature name.")
        elif mz is None and time is None and hmdb is None:
            features.append(feature_named(name))
        else:
            features.append(Feature(name, None, mz, time, hmdb))
    return features


def _minutes(times: Description, options: ReadOptions) -> list[float | None]:
    numbers = [small_number(cell) for cell in times.cells]
    heading = times.heading.lower()
    if re.search(r"sec|\Ws\W*$", heading):
        in_seconds = True
    elif re.search(r"[\W_]min", heading):
        in_seconds = False
    elif options.retention_time_unit:
        in_seconds = options.retention_time_unit == "seconds"
    else:
        in_seconds = max(filter(None, numbers), default=0) > LONGEST_RUN_IN_MINUTES
    return [number / 60 if number and in_seconds else number for number in numbers]


def kept_apart(features: Sequence[Feature], warnings: list[str]) -> list[Feature]:
    """Features with unique names. Names lose their padding, unless that is all that tells two apart."""
    names = [feature.name for feature in features]
    check_limit(max(map(len, names)), MAX_NAME_CHARACTERS, "characters in a feature's name")
    bare = list(map(str.strip, names))
    if len(set(bare)) < len(bare):
        spellings = Counter(map(str.strip, set(names)))
        bare = [short if spellings[short] == 1 else name for name, short in zip(names, bare, strict=True)]
        # Numbering by retention time and m/z keeps each name on its feature when the rows come in another order.
        order = sorted(range(len(bare)), key=lambda at: (features[at].retention_time or 0, features[at].mz or 0))
        unique = dict(zip(order, numbered([bare[at] for at in order]), strict=True))
        if repeated := [bare[at] for at in order if unique[at] != bare[at] and features[at].named]:
            warnings.append(
                f"Repeated feature names were numbered by retention time, or else in file order: {listed(repeated)}."
            )
        bare = [unique[at] for at in range(len(bare))]
    return [
        feature if feature.name == name else replace(feature, name=name)
        for feature, name in zip(features, bare, strict=True)
    ]


def numbered(names: Sequence[str], reserved: frozenset[str] = frozenset()) -> list[str]:
    """The names, with (2), (3) and so on after those that came before or are reserved."""
    taken, last = {*names, *reserved}, dict.fromkeys(reserved, 1)
    unique = []
    for name in names:
        candidate = name
        if name in last:
            while candidate in taken:
                last[name] += 1
                candidate = f"{name} ({last[name]})"
            taken.add(candidate)
        last.setdefault(name, 1)
        unique.append(candidate)
    return unique
