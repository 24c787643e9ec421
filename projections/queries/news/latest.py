"""The latest news of each topic.

An item is what `diff` finds from just before a commit to just after it. So a file that brings a
hundred runs of one group changes its record once, and an item is the same whenever it is asked for.

Each topic has its own limit, so that a flood of one kind cannot push out another.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import get_args

from ledger.base.errors import BadInput
from ledger.events.types import Type
from projections.answers import News, NewsItem, Topic
from projections.model import beside_level
from projections.model.commits import Commit, Commits
from projections.model.holder import front_of
from projections.model.run import Run
from projections.model.view import View
from projections.queries import diff
from projections.queries.news import items
from projections.queries.news.suspects import Suspect, Suspects, latest_first
from projections.queries.scope import Scope
from projections.queries.search import Filters

TOPICS: tuple[Topic, ...] = get_args(Topic)
PER_TOPIC = 20

# With a limit, the search for each topic is bounded too, or rare news would cost a whole ledger.
_INGESTS = 10_000  # in the groups that the filters concern
_TRIES_PER_ITEM = 50

_KINDS = {
    "levels": ("level",),
    "corrections": ("retracted", "reinstated", "restored", "barred", "unbarred", "voided"),
    "supersessions": ("superseded",),
}


def news(
    view: View,
    filters: Filters,
    *,
    start: int = 0,
    topics: Sequence[str] = (),
    limit: int | None = PER_TOPIC,
) -> News:
    """The last `limit` items of each topic from entry `start` on. No topics means all."""
    for topic in topics:
        if topic not in TOPICS:
            raise BadInput(f"topic: expected one of {', '.join(TOPICS)}; found {topic!r}")
    finder = _Finder(Scope(view, filters, whole_operation=True), start, limit)
    found: list[NewsItem] = []
    for topic in TOPICS:
        if (topic in topics or not topics) and start < view.size:
            found += finder.latest(topic)
    return News(
        from_size=start,
        to_size=view.size,
        items=sorted(found, key=lambda item: (item.entry, item.id), reverse=True),
        more=[topic for topic in TOPICS if topic in finder.unfinished],
        trust=beside_level.trust(view),
    )


class _Finder:
    def __init__(self, scope: Scope, start: int, limit: int | None) -> None:
        self._scope, self._view, self._start, self._limit = scope, scope.view, start, limit
        self._commits = Commits(self._view)
        first = self._commits.of(min(start, self._view.size - 1)).before.size
        self._suspects = Suspects(scope, first, None if limit is None else _INGESTS)
        self.unfinished: set[Topic] = set()

    def latest(self, topic: Topic) -> list[NewsItem]:
        stream = (item for item in self._items(topic) if item.entry >= self._start)
        found = list(islice(stream, self._limit))
        is_of_ingests = topic in ("records", "firsts")
        if len(found) == self._limit or (is_of_ingests and self._suspects.left_ingests_out):
            self.unfinished.add(topic)
        return found

    def _items(self, topic: Topic) -> Iterator[NewsItem]:
        if topic == "disputes":
            return self._disputes()
        suspects = latest_first(*(self._bounded(each, topic) for each in self._sources(topic)))
        if topic in ("records", "firsts"):
            return self._records(topic, self._once(suspects, lambda suspect: suspect.group))
        return self._of_runs(topic, self._once(suspects, lambda suspect: suspect.run))

    def _sources(self, topic: Topic) -> list[Iterable[Suspect]]:
        suspects = self._suspects
        match topic:
            case "firsts":
                return [suspects.openers()]
            case "records":
                corrected = suspects.corrected_contenders()
                return [suspects.challengers(), corrected, *suspects.swept(rivals=True)]
            case "levels":
                return [suspects.reruns(), suspects.late_manifests(), *suspects.swept(levels=True)]
            case "corrections":
                # Superseding a retracted run hands the retraction on.
                undone = suspects.corrected(Type.RETRACTED, Type.REINSTATED)
                return [undone, suspects.corrected(Type.SUPERSEDED), *suspects.swept()]
        return [suspects.corrected(Type.SUPERSEDED, Type.REINSTATED), *suspects.swept()]

    def _bounded(self, suspects: Iterable[Suspect], topic: Topic) -> Iterator[Suspect]:
        for tried, suspect in enumerate(suspects):
            if self._limit is not None and tried >= _TRIES_PER_ITEM * max(self._limit, PER_TOPIC):
                self.unfinished.add(topic)
                return
            yield suspect

    def _once(
        self, suspects: Iterable[Suspect], subject_of: Callable[[Suspect], str]
    ) -> Iterator[tuple[Commit, str]]:
        """Each commit with each run or group that it may have changed."""
        seen = set()
        for suspect in suspects:
            if not suspect.run:
                continue
            pair = self._commits.of(suspect.entry), subject_of(suspect)
            if pair not in seen:
                seen.add(pair)
                yield pair

    def _records(self, topic: Topic, pairs: Iterable[tuple[Commit, str]]) -> Iterator[NewsItem]:
        for (before, after), group in pairs:
            sql = "SELECT 1 FROM ingests WHERE grp = ? AND +entry < ? LIMIT 1"
            is_new_group = not before.query(sql, (group, before.size))
            if is_new_group != (topic == "firsts"):
                continue
            was, now = front_of(before, group), front_of(after, group)
            change = diff.leader_change(before, after, was, now, self._scope)
            if change:
                yield items.of_change(self._view, topic, change, was.holder, now.holder)

    def _of_runs(self, topic: Topic, pairs: Iterable[tuple[Commit, str]]) -> Iterator[NewsItem]:
        for (before, after), digest in pairs:
            was, now = Run.find(before, digest), Run.find(after, digest)
            if not was:  # how a run arrives is no change to it
                continue
            for change in diff.run_changes(before, after, was, now, self._scope, _KINDS[topic]):
                yield items.of_change(self._view, topic, change, was, now)

    def _disputes(self) -> Iterator[NewsItem]:
        view = self._view
        for event in self._suspects.events(Type.DISPUTED, Type.RESOLVED, Type.WITHDRAWN):
            opened_in = event.body.get("entry", event.entry)
            where = "entry = ? AND +type = ?"
            disputes = view.select_events(where, (opened_in, Type.DISPUTED))
            if not disputes or view.voided(event.type, event.signer, event.entry):
                continue
            run, commit = Run.find(view, event.subject), self._commits.of(event.entry)
            if run and self._scope.holds(*(Run.find(then, run.digest) for then in commit)):
                yield items.of_dispute(view, event, disputes[0], run)
