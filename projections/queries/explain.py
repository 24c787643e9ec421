"""Why a run has its level, flags and exclusions, in words and with the entries behind them."""

import textwrap
from collections.abc import Iterator

from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.events.types import Type
from ledger.rules.marks import Mark
from projections.answers import Explanation
from projections.model import evidence
from projections.model.bars import BarInForce
from projections.model.caveats import hides_a_contest
from projections.model.evidence_standard import DEFAULT_TOLERANCE
from projections.model.run import Run
from projections.model.texts import note_of
from projections.queries.journal import event_at

_HOW = {"typed": ", typed in", "name": ", matched by name alone", "source": ""}


def explanations(run: Run) -> list[Explanation]:
    return [_level(run), *warnings(run), *_caveats(run)]


def warnings(run: Run) -> list[Explanation]:
    return [*_exclusions(run), *_flags(run)]


def next_level(run: Run) -> Explanation | None:
    """What is missing for a higher level."""
    agrees = f"that agrees within {run.view.tolerance(run.row) * 100:g}%"
    if run.level == "replicated" or (run.level == "reproducible" and not run.passed):
        return None
    if run.level == "verified":
        code, text = "replicated", f"a rerun {agrees}, by another operator on another machine"
    elif run.level == "reproducible":
        code, text = "verified", f"one runner's rerun {agrees}"
    else:
        code, text = "reproducible", "; ".join(run.lacks())
        if run.passed:
            text += f". One runner's rerun {agrees} makes it verified even without those"
    bar = run.view.bars.entry_barring_new_reruns(run.view, run.row.protocol)
    if bar is not None and run.passed:
        text += f". No rerun made now counts, since entry {bar} bars its protocol"
        return Explanation(code=code, text=text, entries=[bar])
    return Explanation(code=code, text=text, entries=[])


def _level(run: Run) -> Explanation:
    level, reruns = run.support
    entries = [run.row.entry]
    if reruns:
        verb = "agrees" if len(reruns) == 1 else "agree"
        text = f"{' and '.join(_runner(rerun) for rerun in reruns)} {verb}"
        entries = [rerun.entry for rerun in reruns]
    elif level == "reproducible":
        text = "its source, its four manifests and its logs or samples are all named"
        entries += [r.entry for d in run.row.parts.values() if (r := run.view.registration(d))]
    else:
        whom = "rerun that counts" if run.reruns and not run.latest_reruns else "runner"
        text = f"it was ingested, and no {whom} has confirmed it"
    return Explanation(code=level, text=text, entries=sorted(entries))


def _exclusions(run: Run) -> Iterator[Explanation]:
    for code in run.reasons:
        entry = run.row.entry
        if code == "RETRACTED" and (mark := run.retraction):
            own = any(event.entry == mark.entry for event in run.events(Type.RETRACTED))
            what = "retracted" if own else "an earlier state of this result was retracted"
            entry, text = mark.entry, f"{what} {_because(run, mark)}"
        elif code == "SUPERSEDED" and (mark := run.supersession):
            entry, text = mark.entry, f"superseded by {short(mark.other)}, {_because(run, mark)}"
        elif code == "BARRED":
            text = "; ".join(_barred(run, bar) for bar in run.bars)
            yield Explanation(code=code, text=text, entries=[bar.entry for bar in run.bars])
            continue
        elif code == "MISSING_PRIMARY_METRIC":
            text = "it has no measured value"
        elif code == "UNKNOWN_METRIC_DIRECTION":
            text = f"the ledger does not know whether more or less {run.row.unit} is better"
        else:
            text = f"its status is {run.row.status}"
        yield Explanation(code=code, text=text, entries=[entry])


def _flags(run: Run) -> Iterator[Explanation]:
    view = run.view
    for flag, entries in run.flags.items():
        if flag == "contested":
            text = "; ".join(
                f"{_runner(rerun)} {rerun.judgement.verdict}"
                for rerun in evidence.contesting(run.passed, run.latest_reruns)
            )
        elif flag == "disputed":
            first = next(event for event in run.disputes if event.entry in entries)
            more = f"; and {len(entries) - 1} more" if len(entries) > 1 else ""
            note = textwrap.shorten(note_of(view, first.body), 240, placeholder="…")
            text = f"{first.body['type'].replace('_', ' ')}: {note}{more}"
        elif flag == "excessive_speedup":
            text = "its harness found it over ten times as fast as the reference, so it may cheat"
        else:
            bound = view.body(entries[0])
            text = (
                f"below the {format_quantity(bound['latencyNs'], 'ns')} that "
                f"{view.source(bound['source'])['name']} gives as the speed-of-light bound"
            )
        yield Explanation(code=flag, text=text, entries=entries)


def _caveats(run: Run) -> Iterator[Explanation]:
    for kind, entries in run.caveats.items():
        if kind == "loose_tolerance":
            lower = run.stricter.tight.level
            loose, default = run.view.tolerance(run.row) * 100, DEFAULT_TOLERANCE * 100
            rests_on, without = f"a tolerance of {loose:g}%", f"at the default of {default:g}%"
        else:
            lower = run.stricter.traced.level
            rests_on, without = "reruns that were typed in or matched by name alone", "without them"
        if lower == run.level:  # either leniency would do
            lower = run.stricter.both.level
            without = "at the default tolerance and on reruns matched by source alone"
        text = f"{run.level} rests on {rests_on}; {without} it is {lower}"
        is_tolerance = kind == "loose_tolerance"
        if is_tolerance and run.stricter.tight.level == run.level and hides_a_contest(run):
            text = f"a rerun agrees only under {rests_on}; at the default the run is contested"
        yield Explanation(code=kind, text=text, entries=entries)


def _runner(rerun: evidence.JudgedRerun) -> str:
    difference, how = rerun.judgement.difference, _HOW[rerun.measured["how"]]
    measured = "did not pass" if difference is None else f"{difference:+.1%}"
    return f"{rerun.named.operator} on {rerun.named.machine} ({measured}{how})"


def _barred(run: Run, bar: BarInForce) -> str:
    view = run.view
    event = event_at(view, bar.entry)
    who, why = view.grant(event.signer)["name"], note_of(view, event.body)
    return f"its protocol is barred for runs {bar.span_in_words()}, on the word of {who}: {why}"


def _because(run: Run, mark: Mark) -> str:
    view = run.view
    who = view.source(mark.source)["name"] if mark.source else view.grant(mark.signer)["name"]
    return f"on the word of {who}: {note_of(view, view.body(mark.entry))}"
