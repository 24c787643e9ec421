"""The figures that describe a run's samples, by which a copy of it is known under any date."""

import re

from ledger.base.canonical import Json, present

# A source's own figures may be constants, such as a count of FLOPs, or follow from the value. So
# only those are taken whose names say that they are statistics of the samples.
_STATISTIC = re.compile(
    r"(?:^|[^a-z])"
    r"(?:std|stdev|stddev|standard_error|min|minimum|max|maximum|mean|median|iqr|rounds|[pq][0-9]+)"
    r"(?:$|[^a-z0-9])"
)
_REPEATS_THE_VALUE = "mean_ns"  # GPU MODE's, before it is rounded


def spread_of(spec: Json, value: float) -> Json:
    """It leaves out a figure that is 0 or the value itself, as a coarse timer often gives."""
    timing = spec.get("timing", {})
    figures = {
        name: figure
        for name, figure in timing.get("latencyNs", {}).items()
        if name != "confidence95"
    }
    figures |= zip(
        ("low", "high"), timing.get("latencyNs", {}).get("confidence95", ()), strict=False
    )
    for each in spec.get("measurements", ()):
        if _STATISTIC.search(each["statistic"]):
            figures[f"{each['metric']}:{each['statistic']}:{each['unit']}"] = each["value"]
    for name, figure in spec.get("sourceNative", {}).get("metrics", {}).items():
        if _STATISTIC.search(name) and name != _REPEATS_THE_VALUE:
            figures[f"source:{name}"] = figure
    telling = {name: figure for name, figure in figures.items() if figure not in (0, value)}
    return telling | present(samples=timing.get("samples"))


def raw_samples_of(spec: Json) -> str | None:
    """Their digest."""
    named = (spec.get(part, {}).get("rawSamples") for part in ("timing", "evidence"))
    return next((artifact["digest"] for artifact in named if artifact), None)
