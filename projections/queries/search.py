"""Selecting runs. Groups come newest first, and each group's runs by rank."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, get_args

import orjson

from ledger.base.errors import BadInput
from ledger.events.types import Type
from ledger.manifests.gpus import names_gpu
from projections.answers import Answer, Record
from projections.model.evidence import Level
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries.lookup import NO_DIGESTS, digest_range, find_group

Flag = Literal["contested", "disputed", "faster_than_bound", "excessive_speedup"]
_STATES = ("failed", "eligible", "retracted", "superseded", "barred")


class Filters(Answer):
    """Every filter that is set must hold. Names match in part and in any case."""

    words: str | None = None
    source: str | None = None
    gpu: str | None = None
    operation: str | None = None
    project: str | None = None
    level: Level | None = None
    status: str | None = None  # a run's status, failed, eligible, retracted, superseded or barred
    submission: str | None = None
    implementation: str | None = None
    protocol: str | None = None
    flag: Flag | None = None
    file: str | None = None
    group: str | None = None
    kind: Literal["kernel", "serving"] | None = None


def select(view: View, filters: Filters, skip: int = 0) -> Iterator[tuple[Group, Iterator[Run]]]:
    """Each group that may have a matching run, after the first `skip`, and those runs."""
    for group_id, entries in islice(_candidates(view, filters), skip, None):
        group = Group(view, group_id)
        yield group, _matching(group, entries, filters)


def _candidates(view: View, filters: Filters) -> Iterator[tuple[str, set[int] | None]]:
    """Groups by their latest match, with the ingests that match; None where all do."""
    where = _Where(view, filters)
    source = f"FROM ingests WHERE {' AND '.join(where.terms)}"
    if where.splits_groups:
        sql = f"SELECT grp, json_group_array(entry) {source} GROUP BY grp ORDER BY max(entry) DESC"
        for group_id, entries in view.db.stream(sql, where.parameters):
            yield group_id, set(orjson.loads(entries))
        return
    seen = set()  # reading backwards finds the first page without sorting the whole ledger
    for (group_id,) in view.db.stream(f"SELECT grp {source} ORDER BY entry DESC", where.parameters):
        if group_id not in seen:
            seen.add(group_id)
            yield group_id, None


def records(group: Group, runs: Iterator[Run], history: bool, retracted: bool) -> list[Record]:
    """The group's record, or with `history` each in turn, where it is among `runs`."""
    found = group.records(retracted=retracted)
    chosen = {run.digest for run in runs}
    return [r for r in (found if history or retracted else found[-1:]) if r.run in chosen]


def _matching(group: Group, entries: set[int] | None, filters: Filters) -> Iterator[Run]:
    for run in group.in_order():
        if (
            (entries is None or any(row.entry in entries for row in run.ingests))
            and (not filters.level or run.level == filters.level)
            and (not filters.flag or filters.flag in run.flags)
            and (not filters.status or _has_status(run, filters.status.lower()))
        ):
            yield run


def _has_status(run: Run, status: str) -> bool:
    if status not in _STATES:
        return run.row.status == status
    states = (not run.passed, not run.reasons, run.retraction, run.supersession, run.bars)
    return bool(states[_STATES.index(status)])


class _Where:
    """The filters that the rows can answer, as SQL. User text only ever travels as a parameter."""

    def __init__(self, view: View, filters: Filters) -> None:
        self._view = view
        self.terms = ["+entry < ?", "+observed < ?"]
        self.parameters: list[Any] = [view.size, view.observed_limit]
        self.splits_groups = False
        for name, value in filters:
            if value is not None and not value.strip() and name != "words":
                raise BadInput(f"the filter {name} is empty")
            if value and (narrow := getattr(self, f"_{name}", None)):
                narrow(value.strip())
                self.splits_groups |= name not in ("kind", "gpu", "group", "status")

    def _add(self, term: str, *parameters: Any) -> None:
        self.terms.append(f"({term})")
        self.parameters += parameters

    def _kind(self, kind: str) -> None:
        self._add("serving = ?", kind == "serving")

    def _source(self, source: str) -> None:
        self._add("source = ?", source.lower())

    def _group(self, name: str) -> None:
        self._add("grp = ?", find_group(self._view, name))

    def _project(self, name: str) -> None:
        self._add("instr(lower(project), lower(?))", name)

    def _submission(self, name: str) -> None:
        self._add("external_id IN (?, ?)", name, f"submission/{name}")

    def _status(self, status: str) -> None:
        from ledger.manifests.run import Status

        if status.lower() not in (known := (*get_args(Status), "valid", "invalid", *_STATES)):
            raise BadInput(f"status: expected one of {', '.join(known)}; found {status!r}")

    def _gpu(self, name: str) -> None:
        sql = (
            "SELECT gpu FROM manifests WHERE gpu IS NOT NULL "
            "UNION SELECT gpu FROM ingests WHERE serving"
        )
        products = orjson.dumps([gpu for (gpu,) in self._view.query(sql) if names_gpu(name, gpu)])
        among = "gpu IN (SELECT value FROM json_each(?))"
        term = f"{among} OR environment IN ({self._manifests(among)})"
        self._add(term, products.decode(), products.decode())

    def _operation(self, name: str) -> None:
        named, parameters = self._named("'OperationSpec', 'ModelRevision'", name)
        term = (
            f"instr(lower(benchmark), lower(?)) OR model IN ({named}) "
            f"OR workload IN ({self._manifests(f'operation IN ({named})')})"
        )
        self._add(term, name, *parameters, *parameters)

    def _implementation(self, name: str) -> None:
        named, parameters = self._named("'ImplementationRevision', 'ServingConfiguration'", name)
        term = f"solution = ? OR implementation BETWEEN ? AND ? OR implementation IN ({named})"
        self._add(term, name, *parameters[-2:], *parameters)

    def _protocol(self, name: str) -> None:
        named, parameters = self._named("'BenchmarkProtocol'", name)
        term = f"protocol BETWEEN ? AND ? OR protocol IN ({named})"
        self._add(term, *parameters[-2:], *parameters)

    def _file(self, name: str) -> None:
        captured = (
            f"SELECT subject FROM entries WHERE type = '{Type.CAPTURED}' AND subject IS NOT NULL "
            f"AND +entry < {self._view.size} AND json_extract(body, '$.name') = ?"
        )
        span = digest_range(name) or NO_DIGESTS
        self._add(f"file BETWEEN ? AND ? OR file IN ({captured})", *span, name.rpartition("/")[2])

    def _words(self, words: str) -> None:
        """Each word must start a word of the run's own names, or of a manifest that it names."""
        hits = self._manifests("entry IN (SELECT rowid FROM manifests_fts(?))")
        term = (
            f"entry IN (SELECT rowid FROM ingests_fts(?)) OR implementation IN ({hits}) "
            f"OR environment IN ({hits}) OR model IN ({hits}) OR workload IN ({hits}) "
            f"OR workload IN ({self._manifests(f'operation IN ({hits})')}) OR run BETWEEN ? AND ?"
        )
        if len(each := words.split()) > 16:
            raise BadInput("a search takes at most 16 words")
        searched = [word for word in each if re.search(r"[^\W_]", word)]
        for word in searched:
            phrase = '"' + " ".join(re.findall(r"[^\W_]+", word)) + '"*'
            span = digest_range(word) if len(word) >= 8 else None
            self._add(term, *[phrase] * 6, *(span or NO_DIGESTS))
        if not searched and each:
            self._add("instr(title, ?)", words)

    def _named(self, kinds: str, name: str) -> tuple[str, tuple[str, ...]]:
        term = f"kind IN ({kinds}) AND (instr(lower(title || names), lower(?)) "
        term += "OR digest BETWEEN ? AND ?)"
        return self._manifests(term), (name, *(digest_range(name) or NO_DIGESTS))

    def _manifests(self, term: str) -> str:
        return f"SELECT digest FROM manifests WHERE +entry < {self._view.size} AND {term}"
