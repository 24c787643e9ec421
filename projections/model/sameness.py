"""Whether two records are of one measurement. No I/O.

A digest cannot say. It changes with whatever is declared: the time zone, the clocks, the GPU's
name, the harness. Nor can the value, since honest timings of a short kernel often repeat exactly.
What no declaration changes is the value together with the clock's reading within its minute: a
zone moves 05:40:19.686 to 04:40:19.686, and never to 04:40:21.113. Two honest measurements with
the same value share that reading once in 60,000 times.

This finds a trace that was declared or formatted anew. It cannot find one that was edited.
"""

from math import isclose

from ledger.base.canonical import Json
from ledger.base.times import DAY, MINUTE, QUARTER_HOUR, SECOND

ROUNDING_NS = 1  # 0.13096249999999998 ms and its other spelling, 0.1309625, round this far apart


def same_measurement(a: Json, b: Json, *, by_one_runner: bool) -> bool:
    """Both are in the form that `rows.measurement` gives. A claim has no runner of its own, so
    `by_one_runner` is true where either is a claim."""
    if a["status"] != b["status"] or not _same_value(a, b):
        return False
    times: tuple[int, int] = a["observed"], b["observed"]
    has_fractions = all(time % SECOND for time in times)
    if "typed" in (a["how"], b["how"]) and not has_fractions:
        # People type round numbers and bare dates, so two of them may well type the same.
        return by_one_runner and times[0] == times[1]
    if times[0] == times[1]:
        return True
    if _other_figures_differ(a, b):
        return False
    if has_fractions:
        return _any_zones_explain(abs(times[0] - times[1]))
    # The clock gave whole seconds, or a tool cut the fraction off. That says less, so unless the
    # reference's latency is the same as well, only the offset of a real zone will do.
    shift = abs(times[0] // SECOND - times[1] // SECOND) * SECOND
    if all("reference" in each.get("figures", ()) for each in (a, b)):
        return _any_zones_explain(shift)
    return shift % QUARTER_HOUR == 0 and shift < DAY


def _any_zones_explain(shift: int) -> bool:
    """A zone may be declared as any whole number of minutes, up to a day either way."""
    return shift % MINUTE == 0 and shift < 2 * DAY


def _same_value(a: Json, b: Json) -> bool:
    if "ns" in a and "ns" in b:
        return bool(abs(a["ns"] - b["ns"]) <= ROUNDING_NS)
    return (a.get("value"), a.get("unit")) == (b.get("value"), b.get("unit"))


def _other_figures_differ(a: Json, b: Json) -> bool:
    """Only those that both have, to five digits: dropping or rounding one makes nothing new."""
    ours, theirs = a.get("figures", {}), b.get("figures", {})
    return any(not isclose(ours[name], theirs[name], rel_tol=1e-5) for name in ours.keys() & theirs)
