"""Bars: finding the protocol that is meant, listing those in force, and what one would change."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.base import times
from ledger.base.canonical import is_digest, short
from ledger.base.errors import BadInput, NotFound
from projections import answers
from projections.model.bars import BarInForce, Bars
from projections.model.setup import title_of
from projections.model.texts import note_of
from projections.model.view import Time, View
from projections.queries.lookup import digest_range, protocols_named
from projections.queries.search import Filters, select

_LISTED = 10


class Span(NamedTuple):
    """The times of observation from `start` up to `until`. None leaves that end open."""

    start: int | None
    until: int | None

    @classmethod
    def asked(cls, start: Time | None, until: Time | None) -> "Span":
        span = cls(*(None if end is None else times.meant_by(end) for end in (start, until)))
        if span.start is not None and span.until is not None and span.start >= span.until:
            raise BadInput(
                f"the span from {start} until {until} is empty; its end must be later than its "
                "start"
            )
        return span


def in_force(view: View) -> list[answers.Bar]:
    return [_answer(view, bar) for bar in view.bars]


def find_protocol(view: View, name: str) -> str:
    """By its title, a part of that, or the start of its digest. Raises BadInput.

    A whole digest that the ledger has never seen is taken as it is, to bar a protocol in advance.
    """
    if not (name := name.strip()):
        raise BadInput("the protocol's name is empty")
    if is_digest(name) and not (view.ingests_of(name) or view.registration(name)):
        return name
    found = protocols_named(view, name)
    if span := digest_range(name):  # runs and bars may name a protocol that was never registered
        found |= {row.protocol or "" for row in view.ingests("protocol BETWEEN ? AND ?", span)}
        found |= {bar.protocol for bar in view.bars if span[0] <= bar.protocol <= span[1]}
    found = {
        each for each in found if (title_of(view, each) or "").lower() == name.lower()
    } or found
    if not found:
        raise NotFound(
            f"no protocol matches {name!r}",
            command_advice="`kledger show RUN` gives a run's protocol",
        )
    if len(found) > 1:
        lines = [_candidate(view, each) for each in sorted(found)[:_LISTED]]
        more = f"\n  and {len(found) - _LISTED} more" if len(found) > _LISTED else ""
        raise BadInput(f"{name!r} is ambiguous; name one of:{''.join(lines)}{more}")
    return found.pop()


def _candidate(view: View, protocol: str) -> str:
    """Protocols can share a title, so this also says how to tell them apart."""
    name = short(protocol)
    return f"\n  {name}  {title_of(view, protocol) or ''}  (`kledger runs --protocol {name}`)"


def to_lift(view: View, protocol: str, span: Span) -> list[BarInForce]:
    """With no span, all the bars on the protocol; else those with just that span."""
    bars = view.bars.on(protocol)
    if not bars:
        raise NotFound(
            f"protocol {short(protocol)} is not barred",
            command_advice="`kledger policy` lists the bars",
        )
    chosen = [bar for bar in bars if span in (Span(None, None), Span(bar.start, bar.until))]
    if not chosen:
        lines = "".join(f"\n  entry {bar.entry}: {bar.span_in_words()}" for bar in bars)
        raise NotFound(
            "no bar has exactly this span, and part of a bar cannot be lifted. Give no span to "
            f"lift them all, or the span of one of these:{lines}"
        )
    return chosen


def preview(view: View, name: str, span: Span, *, lift: bool) -> answers.BarPreview:
    protocol = find_protocol(view, name)
    before = view.bars
    lifted: Sequence[BarInForce] = to_lift(view, protocol, span) if lift else ()
    added = [] if lift else [BarInForce(view.size, protocol, *span)]
    after = Bars(bar for bar in (*before, *added) if bar not in lifted)

    def changes(observed: int) -> bool:
        return bool(before.covering(protocol, observed)) != bool(after.covering(protocol, observed))

    runs, rerun_only, reruns = [], [], 0
    for group, members in select(view, Filters(protocol=protocol)):
        for run in members:
            touched = sum(changes(rerun.observed) for _, rerun in run.reruns)
            reruns += touched
            if run.retraction or run.supersession:
                continue
            if changes(run.row.observed):
                runs.append(group.summary(run))
            elif touched and not run.bars:
                rerun_only.append(group.summary(run))
    return answers.BarPreview(
        protocol=protocol,
        title=title_of(view, protocol),
        runs=runs,
        reruns=reruns,
        levels_at_stake=rerun_only,
        lifted=[_answer(view, bar) for bar in lifted],
        staying=[_answer(view, bar) for bar in before.on(protocol) if bar not in lifted],
    )


def _answer(view: View, bar: BarInForce) -> answers.Bar:
    return answers.Bar(
        entry=bar.entry,
        protocol=bar.protocol,
        title=title_of(view, bar.protocol),
        observed_from=None if bar.start is None else times.iso(bar.start),
        observed_until=None if bar.until is None else times.iso(bar.until),
        span=bar.span_in_words(),
        reason=note_of(view, view.body(bar.entry)),
    )
