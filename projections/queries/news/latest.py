"""The latest news of each topic.

An item is what `diff` finds from just before a commit to just after it. So a file that brings a
hundred runs of one group changes its record once, and an item is the same whenever it is asked for.

Each topic has its own limit, so that a flood of one kind cannot push out another.
"""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import islice
from typing import get_args

from ledger.base.errors import BadInput
from ledger.events.types import Type
from projections.answers import News, NewsItem, Topic
from projections.model import beside_level
from projections.model.commits import AroundCommit, Commits
from projections.model.holder import front_of
from projections.model.run import Run
from projections.model.view import View
from projections.queries import diff
from projections.queries.news import items
from projections.queries.news.candidates import Candidate, Candidates
from projections.queries.scope import Scope
from projections.queries.search import Filters

TOPICS: tuple[Topic, ...] = get_args(Topic)
PER_TOPIC = 20

# With a limit, the search for each topic is bounded too, or rare news would cost a whole ledger.
_MOST_INGESTS = 10_000  # in the groups that the filters concern
_TRIES_PER_ITEM = 50  # candidates of one stream

# These topics are about who holds a group's record. A first is the record of a new group.
_ABOUT_GROUPS = ("records", "firsts")
# These are about a run, and each takes some of the kinds of change that `diff` finds.
_KINDS_OF_CHANGE = {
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
    search = _NewsSearch(Scope(view, filters, whole_operation=True), start, limit)
    found: list[NewsItem] = []
    for topic in TOPICS:
        if (topic in topics or not topics) and start < view.size:
            found += search.latest(topic)
    return News(
        from_size=start,
        to_size=view.size,
        items=sorted(found, key=lambda item: (item.entry, item.id), reverse=True),
        more=[topic for topic in TOPICS if topic in search.unfinished],
        trust=beside_level.trust(view),
    )


class _NewsSearch:
    def __init__(self, scope: Scope, start: int, limit: int | None) -> None:
        self._scope, self._view, self._start, self._limit = scope, scope.view, start, limit
        self._commits = Commits(self._view)
        # A commit is judged whole, so the search takes in all of the one that `start` lies in.
        first = self._commits.of(min(start, self._view.size - 1)).before.size
        self._candidates = Candidates(scope, first, None if limit is None else _MOST_INGESTS)
        self.unfinished: set[Topic] = set()  # the topics that may have earlier news

    def latest(self, topic: Topic) -> list[NewsItem]:
        stream = (item for item in self._items(topic) if item.entry >= self._start)
        found = list(islice(stream, self._limit))
        is_full = len(found) == self._limit
        if is_full or (topic in _ABOUT_GROUPS and self._candidates.left_ingests_out):
            self.unfinished.add(topic)
        return found

    def _items(self, topic: Topic) -> Iterator[NewsItem]:
        if topic == "disputes":
            return self._disputes()
        if topic in _ABOUT_GROUPS:
            return self._changes_of_holder(topic)
        return self._changes_of_runs(topic)

    def _changes_of_holder(self, topic: Topic) -> Iterator[NewsItem]:
        for (before, after), group in self._to_compare(topic):
            query = "SELECT 1 FROM ingests WHERE grp = ? AND +entry < ? LIMIT 1"
            is_old_group = before.query(query, (group, before.size))
            if topic != ("records" if is_old_group else "firsts"):
                continue
            was, now = front_of(before, group), front_of(after, group)
            change = diff.leader_change(before, after, was, now, self._scope)
            if change:
                yield items.of_change(self._view, topic, change, was.holder, now.holder)

    def _changes_of_runs(self, topic: Topic) -> Iterator[NewsItem]:
        kinds = _KINDS_OF_CHANGE[topic]
        for (before, after), digest in self._to_compare(topic):
            was, now = Run.find(before, digest), Run.find(after, digest)
            if not was:  # how a run arrives is no change to it
                continue
            for change in diff.run_changes(before, after, was, now, self._scope, kinds):
                yield items.of_change(self._view, topic, change, was, now)

    def _to_compare(self, topic: Topic) -> Iterator[tuple[AroundCommit, str]]:
        """Each commit with each group or run that it may have changed, once, the latest first."""
        streams = [self._within_tries(each, topic) for each in self._candidates.streams(topic)]
        seen = set()
        for candidate in merge(*streams, key=lambda candidate: candidate.entry, reverse=True):
            if not candidate.run:  # a placeholder
                continue
            subject = candidate.group if topic in _ABOUT_GROUPS else candidate.run
            pair = self._commits.of(candidate.entry), subject
            if pair not in seen:
                seen.add(pair)
                yield pair

    def _within_tries(self, stream: Iterable[Candidate], topic: Topic) -> Iterator[Candidate]:
        for tried, candidate in enumerate(stream):
            if self._limit is not None and tried >= _TRIES_PER_ITEM * max(self._limit, PER_TOPIC):
                self.unfinished.add(topic)
                return
            yield candidate

    def _disputes(self) -> Iterator[NewsItem]:
        """Each opening of a dispute, and each event that closed one."""
        view = self._view
        for event in self._candidates.events(Type.DISPUTED, Type.RESOLVED, Type.WITHDRAWN):
            # What an event closes may also be an attestation, and then no dispute is found.
            opened_in = event.body.get("entry", event.entry)
            disputes = view.select_events("entry = ? AND +type = ?", (opened_in, Type.DISPUTED))
            if not disputes or view.voided(event.type, event.signer, event.entry):
                continue
            run, commit = Run.find(view, event.subject), self._commits.of(event.entry)
            if run and self._scope.holds(*(Run.find(then, run.digest) for then in commit)):
                yield items.of_dispute(view, event, disputes[0], run)
