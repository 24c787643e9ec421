"""The entries that may be news of each topic, each with a run that it may have changed.

As in `model.reach`, they may be too many. `diff` decides what did change.

They come in streams, each with its latest entry first. A stream reads the database only as far as
it is consumed, so that the latest news costs little in a long log.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from ledger.base.batches import batches
from ledger.events.types import Type
from projections.answers import Topic
from projections.model import reach
from projections.model.view import Event
from projections.queries.news import sql
from projections.queries.news.watched import WatchedRuns, chosen_runs, chosen_runs_and_rivals
from projections.queries.scope import Scope
from projections.tables.lists import AMONG, json_list

_INGESTS_A_QUERY = 500

# These events name no run, and can change the standing of many.
_BARS_AND_REVOCATIONS = (Type.BARRED, Type.LIFTED, Type.REVOKED)


class Candidate(NamedTuple):
    """One with no run is a placeholder, and never news. It shows how far back its stream has
    read, so that the other streams can go first, and it counts towards the limit on tries."""

    entry: int
    run: str = ""
    group: str = ""


class Candidates:
    def __init__(self, scope: Scope, start: int, most_ingests: int | None) -> None:
        """Those from entry `start` on. Only the last `most_ingests` ingests are looked at."""
        self._scope, self._view = scope, scope.view
        self._start, self._most_ingests = start, most_ingests

    def streams(self, topic: Topic) -> list[Iterable[Candidate]]:
        """One for each way in which news of the topic can come about. Disputes have none."""
        match topic:
            case "firsts":
                return [self._among_ingests(sql.FIRSTS_OF_GROUPS)]
            case "records":
                parameters = sql.surely_beaten_parameters(self._view)
                return [
                    self._among_ingests(sql.RECORD_TAKERS, *parameters),
                    self._corrections_of_leaders(),
                    *self._bars_and_compromises(self._with_rivals),
                ]
            case "levels":
                return [self._reruns(), self._late_manifests(), *self._judgements_of_reruns()]
            case "corrections":
                return [
                    self._corrections(self._chosen, Type.RETRACTED, Type.REINSTATED),
                    # Superseding a retracted run hands the retraction on.
                    self._corrections(self._chosen, Type.SUPERSEDED),
                    *self._bars_and_compromises(self._chosen),
                ]
            case "supersessions":
                return [
                    self._corrections(self._chosen, Type.SUPERSEDED, Type.REINSTATED),
                    *self._bars_and_compromises(self._chosen),
                ]
        return []

    def events(self, *kinds: Type) -> Iterator[Event]:
        """The events of these types that may be about chosen runs, voided ones too."""
        for entry in self._chosen.entries(kinds, self._start):
            yield from self._view.select_events("entry = ?", (entry,), voided=True)

    @property
    def left_ingests_out(self) -> bool:
        """Whether `most_ingests` may have hidden some."""
        return len(self._ingests) == self._most_ingests

    @cached_property
    def _chosen(self) -> WatchedRuns:
        return chosen_runs(self._scope)

    @cached_property
    def _with_rivals(self) -> WatchedRuns:
        return chosen_runs_and_rivals(self._scope)

    # Ingests

    @cached_property
    def _latest_ingests(self) -> list[int]:
        """Those before `start` too, whose manifests may have come since."""
        return self._with_rivals.latest_ingests(self._most_ingests)

    @cached_property
    def _ingests(self) -> list[int]:
        return [entry for entry in self._latest_ingests if entry >= self._start]

    def _among_ingests(self, query: str, *parameters: object) -> Iterator[Candidate]:
        """The ingests that a query of `sql` lets through."""
        for listed in map(json_list, batches(self._ingests, _INGESTS_A_QUERY)):
            found = self._view.query(query, (listed, *parameters))
            yield from sorted(map(Candidate._make, found), reverse=True)

    def _late_manifests(self) -> list[Candidate]:
        """A run becomes reproducible when the last manifest that it names is registered."""
        rows = self._view.query(sql.LATE_MANIFESTS, [json_list(self._latest_ingests)])
        found = sorted(map(Candidate._make, rows), reverse=True)
        return [each for each in found if self._start <= each.entry < self._view.size]

    # Events that name a run

    def _reruns(self) -> Iterator[Candidate]:
        for event in self.events(Type.RERUN):
            yield from self._with_groups(event.entry, [event.subject])

    def _corrections(self, watched: WatchedRuns, *kinds: Type) -> Iterator[Candidate]:
        """Each correction of these types, with every run that it reaches."""
        entries = watched.entries(kinds, self._start)
        if Type.SUPERSEDED in kinds:
            entries = merge(entries, self._successors_ingested_again, reverse=True)
        for entry in entries:
            runs = reach.runs_affected(self._view.at(entry + 1), entry)
            yield from self._with_groups(entry, sorted(runs))

    def _corrections_of_leaders(self) -> Iterator[Candidate]:
        """The correction of a run that can never have led becomes a placeholder."""
        parameters = sql.surely_beaten_parameters(self._view)
        for candidate in self._corrections(self._with_rivals, *reach.CORRECTIONS):
            [(is_beaten,)] = self._view.query(sql.IS_SURELY_BEATEN, (candidate.run, *parameters))
            yield Candidate(candidate.entry) if is_beaten else candidate

    @cached_property
    def _successors_ingested_again(self) -> list[int]:
        found = self._view.query(sql.SUCCESSORS_INGESTED_AGAIN, [json_list(self._ingests)])
        return sorted({entry for (entry,) in found}, reverse=True)

    def _with_groups(self, entry: int, runs: Iterable[str]) -> Iterator[Candidate]:
        for run in runs:
            query = "SELECT grp FROM ingests WHERE run = ? LIMIT 1"
            for (group,) in self._view.query(query, (run,)):
                yield Candidate(entry, run, group)

    # Events that name no run, and reach many. Each has a stream of its own.

    def _bars_and_compromises(self, watched: WatchedRuns) -> Iterator[Iterator[Candidate]]:
        """With the runs whose standing each may have changed."""
        for event in self._events_of_many_runs(*_BARS_AND_REVOCATIONS):
            reached = sql.MAY_DEPEND_ON_KEY if event.type is Type.REVOKED else "protocol = ?"
            yield _runs_reached(watched, event.entry, reached, event.subject)

    def _judgements_of_reruns(self) -> Iterator[Iterator[Candidate]]:
        """A bar, a compromise or a policy moves a level only by changing which reruns count."""
        for event in self._events_of_many_runs(*_BARS_AND_REVOCATIONS, Type.POLICY):
            yield _runs_reached(self._chosen, event.entry, sql.HAS_RERUN)

    def _events_of_many_runs(self, *kinds: Type) -> Iterator[Event]:
        """Voided ones too. A revocation changes nothing unless its key was compromised."""
        where = f"type {AMONG} AND subject IS NOT NULL AND +entry >= ?"
        for event in self._view.select_events(where, (json_list(kinds), self._start), voided=True):
            if event.type is not Type.REVOKED or "compromisedSince" in event.body:
                yield event


def _runs_reached(
    watched: WatchedRuns, entry: int, condition: str, *parameters: str
) -> Iterator[Candidate]:
    """A placeholder comes first, so that the runs are read only if the search gets this far."""
    yield Candidate(entry)
    for run, group in watched.runs_before(entry, condition, parameters):
        yield Candidate(entry, run, group)
