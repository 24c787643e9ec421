"""Short phrases for values, ranks and verdicts."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ledger.base.canonical import is_digest, short
from ledger.base.units import format_quantity
from ledger.manifests.identity import PASSING
from projections.queries import level_words

if TYPE_CHECKING:
    from ledger import reports
    from projections import answers

KEY_TRUST = {
    "given": "as given",
    "pinned": "pinned by an earlier audit",
    "first_use": "taken on first use, and remembered for later; check it with the maintainers",
    "ledger": "taken from the ledger; give --vkey to trust only your own copy",
    "unchecked": "taken from the snapshot itself, so anyone could have made it; give --vkey",
}
"""Why a log key was trusted."""

_SELF_EXPLAINING = (
    *("RETRACTED", "SUPERSEDED", "BARRED", "VOIDED"),
    *("reinstated", "restored", "unbarred"),
)
_MATCHED = {"typed": "typed in", "name": "matched by name alone"}


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def spaced(token: str) -> str:
    return token.replace("_", " ")


@lru_cache(1024)
def label(field: str) -> str:
    """`maxAbsoluteError` is `max absolute error`. Names that users chose stay as they are."""
    if not re.fullmatch(r"[a-z]+([A-Z][a-z]+)+", field):
        return field
    return re.sub(r"[A-Z]", lambda capital: " " + capital[0].lower(), field)


def value(run: answers.RunSummary | answers.Record | answers.Rerun) -> str:
    return format_quantity(run.value, run.unit)


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:+.1%}"


def who(signer: answers.Signer) -> str:
    """Only a maintainer can give a key a name, so an unnamed key is shown by its fingerprint."""
    return signer.name or signer.fingerprint[:19]


def entrant(run: answers.RunSummary | answers.Record) -> str:
    return run.solution or run.project or run.title


def problem(run: answers.RunSummary | answers.Record | answers.Ranking | answers.NewsItem) -> str:
    """A group's title: what it measures, on what, and what tells it from its namesakes."""
    names = [run.operation, run.workload]
    if run.operation and run.workload and run.operation in run.workload:
        names = [run.workload]
    unnamed = None if run.workload else f"group {short(run.group)}"
    return " · ".join(filter(None, (*names, run.gpu, unnamed, run.variant)))


def notes(run: answers.RunSummary) -> list[str]:
    """Why a run is unranked, and its flags."""
    reasons = [reason.removeprefix("STATUS_").lower() for reason in run.reasons]
    if run.status not in PASSING:
        reasons = [reason for reason in reasons if reason != "missing_primary_metric"]
    return [spaced(note) for note in (*reasons, *run.flags)]


def flagged(name: str, run: answers.RunSummary | answers.Record) -> str:
    """A run's name in a sentence, with the flags that must go wherever it is quoted."""
    return level_words.flagged(name, run.flags)


def level(run: answers.RunSummary | answers.Record) -> str:
    return level_words.qualified(run.evidence, run.tally, run.caveats)


def level_change(line: reports.RerunLine) -> str | None:
    before, after = line.level_before, line.level_after
    if not after:
        return before
    qualified = level_words.qualified(after, line.tally, line.caveats)
    return qualified if before == after else f"{before} → {qualified}"


def doubts(run: answers.RunSummary | answers.Record) -> list[str]:
    """What `level` has in brackets."""
    return level_words.doubts(run.tally, run.caveats)


def unsaid_tally(run: answers.RunSummary) -> str:
    """For a run's own page: the tally, where `level` leaves it out."""
    return level_words.tally(run.tally) if run.tally and not level_words.doubts(run.tally) else ""


def trust(file: answers.TrustFile) -> str:
    return f"Levels and flags follow a trust file: {level_words.trust(file)}."


def how_matched(matched_by: str | None) -> str:
    return _MATCHED.get(matched_by or "", "")


def rerun_outcome(rerun: answers.Rerun) -> str:
    if rerun.repeats is not None:
        return f"not counted: it repeats the measurement in entry {rerun.repeats}"
    if not rerun.trusted:
        asides = spaced(rerun.verdict), how_matched(rerun.matched_by)
        return f"not counted by the trust file ({', '.join(filter(None, asides))})"
    verdict = spaced(rerun.verdict) + (f": other {rerun.differs_in}" if rerun.differs_in else "")
    if rerun.barred_by is not None:
        return f"{verdict}; {barred(rerun.barred_by)}"
    earlier = not rerun.current and rerun.verdict != "not_comparable"
    asides = (how_matched(rerun.matched_by), "not this runner's latest" if earlier else "")
    return "; ".join(filter(None, (verdict, *asides)))


def barred(entry: int) -> str:
    """Said of a rerun."""
    return f"does not count: barred in entry {entry}"


def bar(ban: answers.Bar) -> str:
    protocol = " ".join(filter(None, (short(ban.protocol), ban.title)))
    return f"protocol {protocol}, for runs {ban.span}: {ban.reason}"


def moment(iso: str) -> str:
    return iso[:19].replace("T", " ")


def entries(indexes: list[int]) -> str:
    more = f" and {len(indexes) - 8} more" if len(indexes) > 8 else ""
    return ("entry " if len(indexes) == 1 else "entries ") + plain(indexes[:8]) + more


def ranges(indexes: list[int]) -> str:
    """Sorted indexes, with neighbours joined: `3 7-9`."""
    runs = groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])
    spans = [[index for _, index in run] for _, run in runs]
    return " ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def event(entry: answers.LogEntry) -> str:
    said = "" if entry.text is None else " — " + entry.text.get("note", _gone(entry.erased))
    return ("(voided) " if entry.voided else "") + entry.summary + said


def note(remark: answers.Remark) -> str:
    return remark.note or _gone(remark.erased)


def warning(why: answers.Explanation) -> str:
    """An exclusion, a flag or a caveat, as a sentence."""
    if why.code in level_words.CAVEATS:
        return f"{level_words.CAVEATS[why.code].capitalize()}: {why.text}"
    if why.code in _SELF_EXPLAINING:
        return why.text[0].upper() + why.text[1:]
    return f"{'Not ranked' if why.code.isupper() else spaced(why.code).capitalize()}: {why.text}"


def age(source: answers.SourceAge) -> str:
    days = count(source.age_days, "day") if source.age_days else "under a day"
    return f"{days} old; its last news came at {moment(source.updated_at)} UTC"


def key_state(key: answers.KeyInfo) -> str:
    if key.revoked is None:
        return f"granted in entry {key.granted}"
    since = key.compromised_since
    return f"revoked in entry {key.revoked}" + ("" if since is None else f"; void from {since}")


def policy(rules: answers.Policy) -> list[tuple[str, str]]:
    return [
        ("set in", f"entry {rules.entry}"),
        ("ranking", rules.ranking),
        ("tolerance", f"{rules.tolerance * 100:g}%"),
        *(
            (f"for {kind} {short(digest)}", f"{fraction * 100:g}%")
            for kind in ("protocol", "group")
            for digest, fraction in getattr(rules, f"{kind}_tolerances").items()
        ),
        ("attesters", f"{rules.attesters} key"),
        ("url", rules.url or "none"),
        *((f"barred in entry {each.entry}", bar(each)) for each in rules.bars),
    ]


def versions(software: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in software.items()) or "nothing stated"


def highlights(figures: Mapping[str, float | str]) -> list[str]:
    """A source's own headline figures. Zero and less are placeholders, and are left out."""
    known = {name: v for name, v in figures.items() if isinstance(v, float) and v > 0}
    found = [f"SOL {known['sol_score']:.4f}"] if "sol_score" in known else []
    if speedup := known.get("avg_speedup") or known.get("speedup_factor") or known.get("speedup"):
        found.append(f"{speedup:.2f}× reference")
    if "fast_1_total" in known and "fast_1_count" in figures:
        found.append(f"{known.get('fast_1_count', 0):g}/{known['fast_1_total']:g} cases faster")
    return found


def transition(change: answers.Transition) -> str:
    before, after = str(change.before or "none"), str(change.after or "none")
    if change.field == "caveats":
        before, after = _caveats(change.before), _caveats(change.after)
    after = level_words.qualified(after, change.tally)
    if change.before is None and change.field not in ("flags", "caveats"):
        return f"{change.field} {after}"
    return f"{change.field} {before} → {after}"


def _caveats(kinds: object) -> str:
    return ", ".join(level_words.doubts(None, str(kinds).split(", "))) if kinds else "none"


def change_detail(change: answers.Change) -> str:
    before, after = (
        short(side) if side and is_digest(side) else side or "none"
        for side in (change.before, change.after)
    )
    if change.kind in ("leader", "level"):
        return f"{before} → {level_words.qualified(after, change.tally, change.caveats)}"
    return f"by {after}" if change.kind == "superseded" else ""


def plain(item: Any) -> str:
    if isinstance(item, float):
        return f"{item:.10g}"
    if isinstance(item, list):
        return ", ".join(map(plain, item))
    if isinstance(item, dict):
        return " ".join(f"{name}={plain(each)}" for name, each in item.items())
    return (
        str(item)
        if isinstance(item, str) or type(item) is int
        else json.dumps(item, ensure_ascii=False)
    )


def differing(value: Any) -> str:
    """One run's side of a difference."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "not stated" if value is None else textwrap.shorten(plain(value), 300, placeholder="…")


def leaves(document: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Every value in nested objects, under its own name."""
    for name, item in document.items():
        if isinstance(item, dict):
            yield from leaves(item)
        else:
            yield label(name), plain(item)


def _gone(erased: bool) -> str:
    return "(erased)" if erased else "(missing from this copy)"
