"""One reading of a file: each attempt is paired with the result that its row gives now."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.jobs.audit.sources.attempts import Attempt, ReadingPlan
from ledger.jobs.audit.sources.bodies import Bodies
from ledger.jobs.audit.sources.differences import differing
from ledger.jobs.ingest.body import ingest_body
from ledger.sources import formats
from ledger.sources.items import Invalid, Item, Located, Result, Skipped
from projections.tables.columns import Ingest
from projections.tables.rows import ingest_row

Pair = tuple[Attempt, Result]


class Uncited(NamedTuple):
    """A result whose digest no ingest gives for its row. The ledger may have left it out."""

    row: Ingest  # as an ingest of it would have it
    is_disqualified: bool


@dataclass
class RowsRead:
    """What one reading found, by place in the file."""

    results: Counter[str] = field(default_factory=Counter)  # how many each place gives
    uncited: dict[str, list[Uncited]] = field(default_factory=dict)
    invalid: dict[str, str] = field(default_factory=dict)  # the cause
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, only at cited places
    fault: str | None = None  # what kept the rest of the file from being read

    def why_invalid(self, place: str) -> str | None:
        """Why the reader refused this place, or a value that holds it."""
        around = formats.places_around(place)
        return next((self.invalid[each] for each in around if each in self.invalid), None)


class Pairing:
    def __init__(self, plan: ReadingPlan, file_digest: str, bodies: Bodies) -> None:
        self._source, self._file_digest, self._bodies = plan.declared.source, file_digest, bodies
        self.rows = RowsRead()
        # The attempts that have no result yet: by place, and then by the digest of their run.
        self._waiting: dict[str, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
        for attempt in plan.attempts:
            self._waiting[attempt.citation.row][attempt.citation.run].append(attempt)
        self._kept: dict[str, list[Result]] = {}  # at the places where an attempt still waits

    def pairs(self, items: Iterable[Located]) -> Iterator[tuple[Attempt, Result | None]]:
        """Each attempt, with None if its row gave no result.

        An attempt whose run's digest comes out as cited is yielded at once, so that the file
        streams. The others come last, when `rows` is complete.
        """
        try:
            for place, item in items:
                yield from self._take(place, item)
        except BadInput as error:
            self.rows.fault = str(error).partition("\n")[0]
        for by_run in self._waiting.values():
            for attempts in by_run.values():
                for attempt in attempts:
                    yield attempt, self._most_alike(attempt)

    def _take(self, place: str, item: Item) -> Iterator[Pair]:
        if isinstance(item, Invalid):
            self.rows.invalid[place] = item.cause
        if isinstance(item, Skipped) and place in self._waiting:
            self.rows.skipped[place] = item.reason
        if isinstance(item, Result | Skipped) and item.former:  # an older release's reading
            yield from self._pop_citing(place, item.former)
        if isinstance(item, Result):
            yield from self._take_result(place, item)

    def _take_result(self, place: str, result: Result) -> Iterator[Pair]:
        self.rows.results[place] += 1
        pairs = self._pop_citing(place, result)
        if self._waiting.get(place) and result.with_less_known:
            for earlier in result.with_less_known():
                pairs += self._pop_citing(place, earlier)
        yield from pairs
        # An ingest need not add a run for these two kinds of result, so they are never left out.
        is_optional = result.only_to_correct or result.computed
        if not pairs and not is_optional:
            body = ingest_body(result, self._source, self._file_digest, place)
            uncited = Uncited(ingest_row(0, "", body), bool(result.disqualified))
            self.rows.uncited.setdefault(place, []).append(uncited)
        if self._waiting.get(place):
            self._kept.setdefault(place, []).append(result)

    def _pop_citing(self, place: str, result: Result) -> list[Pair]:
        """The attempts that cite this very run at this place. They wait no longer."""
        attempts = self._waiting.get(place, {}).pop(result.manifest.digest, [])
        return [(attempt, result) for attempt in attempts]

    def _most_alike(self, attempt: Attempt) -> Result | None:
        """For a run whose digest its row did not give. A bundle has many results at one place,
        and the one that differs from the run in the fewest members is the one that was meant."""
        spec = self._bodies.spec(attempt.citation.entry)
        return min(
            self._kept.get(attempt.citation.row, []),
            key=lambda result: len(list(differing(spec, result.manifest.spec))),
            default=None,
        )
