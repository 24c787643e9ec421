"""Whether two records are of one measurement. No I/O.

A digest cannot say. It changes with whatever is declared: the time zone, the clocks, the GPU's
name, the harness. Nor can the value, since honest timings of a short kernel often repeat exactly.
What no declaration changes is the value together with the clock's reading within its minute: a
zone moves 05:40:19.686 to 04:40:19.686, and never to 04:40:21.113. Two honest measurements with
the same value share that reading once in 60,000 times.

Most other files have no clock, and their date is only declared. Their records are known by what
comes with the value: several statistics of the same samples, the raw samples, or the file itself.

This finds a record that was declared or formatted anew. It cannot find one that was edited.
"""

from math import isclose

from ledger.base.canonical import Json
from ledger.base.times import DAY, MINUTE, QUARTER_HOUR, SECOND

ROUNDING_NS = 1  # 0.13096249999999998 ms and its other spelling, 0.1309625, round this far apart
ENOUGH_FIGURES = 3  # beside the value, such as the minimum, the maximum and the count of samples
_OF_ALL_CASES = "score:geomean:s"  # a GPU MODE score, which repeats only if every case's time does


def same_measurement(a: Json, b: Json, *, by_one_runner: bool) -> bool:
    """Both are in the form that `rows.measurement` gives. A claim has no runner of its own, so
    `by_one_runner` is true where either is a claim."""
    if a["status"] != b["status"] or not same_value(a, b):
        return False
    if _same_samples(a, b):
        return True
    times: tuple[int, int] = a["observed"], b["observed"]
    has_fractions = all(time % SECOND for time in times)
    if "typed" in (a["how"], b["how"]) and not has_fractions:
        # People type round numbers and bare dates, so two of them may well type the same.
        return by_one_runner and times[0] == times[1]
    if times[0] == times[1]:
        return True
    if _differ(a.get("figures", {}), b.get("figures", {})):
        return False
    if has_fractions:
        return _any_zones_explain(abs(times[0] - times[1]))
    # The clock gave whole seconds, or a tool cut the fraction off. That says less, so unless the
    # reference's latency is the same as well, only the offset of a real zone will do.
    shift = abs(times[0] // SECOND - times[1] // SECOND) * SECOND
    if all("reference" in each.get("figures", ()) for each in (a, b)):
        return _any_zones_explain(shift)
    return shift % QUARTER_HOUR == 0 and shift < DAY


def same_file(a: Json, b: Json) -> bool:
    """Whether both give one value, and were read from the same bytes."""
    is_one_file = input_file(a) is not None and input_file(a) == input_file(b)
    return is_one_file and "value" in a and same_value(a, b)


def input_file(measured: Json) -> str | None:
    """A rerun names it first. A harness's log may follow, and honest runs can log the same."""
    return next(iter(measured.get("files", ())), None)


def _same_samples(a: Json, b: Json) -> bool:
    """Whether two records of one value have so much else in common that no date matters."""
    if "value" not in a:
        return False
    if "raw_samples" in a and "raw_samples" in b:
        return bool(a["raw_samples"] == b["raw_samples"])
    if a.get("metric") == b.get("metric") == _OF_ALL_CASES:
        return isclose(a["value"], b["value"], rel_tol=1e-9)  # a computed one has ten digits
    ours, theirs = a.get("spread", {}), b.get("spread", {})
    telling = {ours[name] for name in ours.keys() & theirs}  # one figure may have two names
    return len(telling) >= ENOUGH_FIGURES and not _differ(ours, theirs)


def _any_zones_explain(shift: int) -> bool:
    """A zone may be declared as any whole number of minutes, up to a day either way."""
    return shift % MINUTE == 0 and shift < 2 * DAY


def same_value(a: Json, b: Json) -> bool:
    if "ns" in a and "ns" in b:
        return bool(abs(a["ns"] - b["ns"]) <= ROUNDING_NS)
    return (a.get("value"), a.get("unit")) == (b.get("value"), b.get("unit"))


def _differ(ours: Json, theirs: Json) -> bool:
    """Only those that both have, to five digits: dropping or rounding one makes nothing new."""
    return any(not isclose(ours[name], theirs[name], rel_tol=1e-5) for name in ours.keys() & theirs)
