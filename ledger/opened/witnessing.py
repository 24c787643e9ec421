"""What a ledger's stored cosignatures tell one reader.

Only valid cosignatures of this very tree are used. The others are passed over here, so that a
read still works, and an audit fails on them.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ledger.base import times
from ledger.base.errors import VerificationFailed
from ledger.log import head_of
from ledger.store.store import Store
from ledger.witnessing import quorum
from ledger.witnessing.cosigned import Cosigned, checker
from ledger.witnessing.policy import WitnessPolicy
from projections.answers import Witnessed
from projections.queries.witnessed import witnessed

_REMEMBERED = 4096  # cosignatures that were checked


class Present(NamedTuple):
    latest: Witnessed | None  # the largest checkpoint that the quorum cosigned, and when last
    alarm: str | None  # why a witness has stopped writes, and what to do


class Witnessing:
    """Threads may share it."""

    def __init__(self, store: Store, policy: WitnessPolicy | None = None) -> None:
        self._store, self._kept = store, store.cosignatures
        self.policy = policy if policy and policy.quorum else None  # `quorum none` names no one
        self._checked = lru_cache(_REMEMBERED)(self._check)
        # The witnesses of one size share the work. A larger size may need a later head.
        self._checker_of = lru_cache(8)(lambda size: self._new_checker())
        self._present_in = lru_cache(1)(lambda state: self._find_present())

    def state(self) -> tuple[int, int] | None:
        """It changes whenever an answer may. None until a witness has said anything.

        The minute is part of it, since ages grow and a time in the future comes to pass.
        """
        revision = self._kept.revision()
        return (revision, times.now() // times.MINUTE) if revision else None

    def present(self, size: int) -> Present:
        """As it concerns the first `size` entries."""
        if not (state := self.state()):
            return Present(None, None)
        found, alarm = self._present_in(state)
        if found and found.size > size:
            found = found.model_copy(update={"size": size})
        return Present(found, alarm)

    def existed_by(self, entry: int) -> Witnessed | None:
        return witnessed(quorum.existed_by(self.first_covering(entry), self.policy), self.policy)

    def first_covering(self, entry: int) -> list[Cosigned]:
        """Each witness's first cosignature of a tree that holds this entry."""
        return self._valid(lambda: self._kept.first_covering(entry))

    def checkpoints_from(self, smallest: int) -> Iterator[list[Cosigned]]:
        """The cosignatures of each checkpoint of at least that size, the smallest first."""
        size: int | None = smallest - 1
        while size is not None and (size := self._kept.smallest_size(above=size)):
            if cosigned := self._of_size(size):
                yield cosigned

    def _find_present(self) -> Present:
        alarm = self._store.alarm()
        return Present(witnessed(self._find_latest(), self.policy), str(alarm) if alarm else None)

    def _find_latest(self) -> quorum.QuorumMet | None:
        if self.policy and not quorum.existed_by(self.first_covering(0), self.policy):
            return None  # which spares a look at every checkpoint
        size = self._kept.largest_size()
        while size:
            if met := quorum.last_seen(self._of_size(size), self.policy):
                return met
            size = self._kept.largest_size(below=size)
        return None

    def _of_size(self, size: int) -> list[Cosigned]:
        return self._valid(lambda: self._kept.between(size, size + 1))

    def _valid(self, read: Callable[[], list[Cosigned]]) -> list[Cosigned]:
        with suppress(VerificationFailed):  # a row is damaged
            return [*filter(None, map(self._checked, quorum.counting(read(), self.policy)))]
        return []

    def _check(self, cosigned: Cosigned) -> Cosigned | None:
        """The cosignature with no other line on its note, or None if it is bad."""
        with suppress(VerificationFailed):
            return self._checker_of(cosigned.size)(cosigned)
        return None

    def _new_checker(self) -> Callable[[Cosigned], Cosigned]:
        store = self._store
        return checker(store.facts().ledger.verifiers, head_of(store), store.hashes)
