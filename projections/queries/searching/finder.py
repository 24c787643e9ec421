"""Looking ingests up through the indexes, at a cost that is bounded beforehand."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from projections.model.view import View
from projections.queries.searching.phrases import Phrases, surely_within
from projections.tables.lists import AMONG, json_list

_NAMED_BY_RUNS = ("workload", "implementation", "environment", "model")


class TooManyRows(Exception):
    """A lookup found more rows than it was allowed."""


class Finder:
    """Each method returns the entries of ingests, or raises TooManyRows past `most` rows."""

    def __init__(self, view: View, most: int) -> None:
        self._view, self._most = view, most

    def ingests(self, where: str, *parameters: Any) -> set[int]:
        return set(self._column("entry", "ingests", where, parameters))

    def of_manifests(self, where: str, *parameters: Any) -> set[int]:
        """The ingests that name such a manifest, or a workload of such an operation."""
        digests = self._column("digest", "manifests", where, parameters)
        if not digests:
            return set()
        digests += self._column("digest", "manifests", f"operation {AMONG}", [json_list(digests)])
        return self.named(_NAMED_BY_RUNS, digests)

    def of_subjects(self, event_type: str) -> set[int]:
        """The ingests of the runs that events of this type are about."""
        where = "type = ? AND subject IS NOT NULL"
        return self.named(["run"], self._column("subject", "entries", where, [event_type]))

    def of_same_runs(self, where: str, *parameters: Any) -> set[int]:
        """Also the other ingests of those runs."""
        return self.named(["run"], self._column("run", "ingests", where, parameters))

    def named(self, columns: Iterable[str], values: Collection[str]) -> set[int]:
        found: set[int] = set()
        for column in columns if values else ():
            found |= self.ingests(f"{column} {AMONG}", json_list(values))
        return found

    def text(self, phrases: Phrases) -> set[int]:
        """The ingests that hold a phrase, themselves or in a manifest that they name."""
        found: set[int] = set()
        for query in phrases.queries():
            found |= set(self._hits("ingests", query)) | self.in_manifests(query)
        return found

    def perhaps_containing(self, table: str, columns: str, text: str) -> str:
        """A condition on a table, met at least where one of these columns contains the text.

        It is a list of entries if the full-text index can give a short one. Otherwise it is always
        met, and the table must be scanned.
        """
        if words := surely_within(text):
            with suppress(TooManyRows):
                queries = Phrases(starts=(words,)).queries()
                entries = {e for q in queries for e in self._hits(table, f"{{{columns}}}: {q}")}
                return f"entry IN ({', '.join(map(str, entries))})"
        return "TRUE"

    def in_manifests(self, query: str) -> set[int]:
        return self.of_manifests(f"entry {AMONG}", json_list(self._hits("manifests", query)))

    def _hits(self, table: str, query: str) -> list[int]:
        return self._within_bounds(hits(self._view, table, query, self._most + 1))

    def _column(self, column: str, table: str, where: str, parameters: Sequence[Any]) -> list[Any]:
        # The `+` keeps SQLite from walking the table by entry in place of using an index.
        sql = f"SELECT {column} FROM {table} WHERE ({where}) AND +entry < ? LIMIT ?"
        rows = self._view.query(sql, (*parameters, self._view.size, self._most + 1))
        return self._within_bounds([value for (value,) in rows])

    def _within_bounds(self, found: list[Any]) -> list[Any]:
        if len(found) > self._most:
            raise TooManyRows
        return found


def hits(view: View, table: str, query: str, most: int) -> list[int]:
    """The first entries of `ingests` or `manifests` that the full-text index finds."""
    sql = f"SELECT rowid FROM {table}_fts(?) WHERE rowid < ? ORDER BY rowid LIMIT ?"
    return [entry for (entry,) in view.query(sql, (query, view.size, most))]


def is_indexed(view: View, phrases: Phrases) -> bool:
    """Whether any ingest or manifest holds one of them."""
    return any(
        hits(view, table, query, 1)
        for query in phrases.queries()
        for table in ("manifests", "ingests")
    )
