"""How much keys without a grant may write. Keys cost nothing, so addresses and runs count too."""

import ipaddress
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence

from ledger.base.errors import Unavailable

_HOUR = 3600
Payer = tuple[str, str]
"""What is charged: ("address" | "key" | "run", its name)."""


class TooMany(Unavailable):
    def __init__(self, kind: str, seconds: int) -> None:
        super().__init__(
            f"this {kind} has reached its hourly limit of events from ungranted keys; try again in "
            f"{seconds} seconds, or ask a maintainer for the role contributor"
        )
        self.seconds = seconds


class Allowance:
    """A sliding hour, in this process's memory. One thread at a time may use it."""

    def __init__(self, hourly: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._limits = {"address": hourly, "run": hourly, "key": math.ceil(hourly / 3)}
        self._clock = clock
        self._spent: dict[Payer, deque[float]] = {}  # the least recently charged first

    def spend(self, payers: Sequence[Payer]) -> None:
        """Charge each once, or raise TooMany and charge none."""
        now = self._clock()
        self._forget(now - _HOUR)
        for payer, wanted in Counter(payers).items():
            times = self._spent.get(payer, deque())
            while times and times[0] <= now - _HOUR:
                times.popleft()
            if (over := len(times) + wanted - self._limits[payer[0]]) > 0:
                free_at = times[over - 1] if over <= len(times) else now
                raise TooMany(payer[0], math.ceil(free_at + _HOUR - now))
        for payer in payers:
            self._spent[payer] = self._spent.pop(payer, deque())
            self._spent[payer].append(now)

    def refund(self, payers: Sequence[Payer]) -> None:
        for payer in payers:
            if self._spent.get(payer):
                self._spent[payer].pop()

    def _forget(self, before: float) -> None:
        while self._spent:
            payer, times = next(iter(self._spent.items()))
            if times and times[-1] > before:
                return
            del self._spent[payer]


def network_of(address: str) -> str:
    """An IPv6 user has a whole /64 to pick addresses from."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, ipaddress.IPv6Address):
        return str(parsed.ipv4_mapped or int(parsed) >> 64)
    return str(parsed)
