"""A PostgreSQL connection on which neither end waits for ever for the other.

A time limit on statements or transactions would also end honest long ones. So each end asks only
for a sign of life: the client that the server still answers someone, and the server that a writer
still says something.
"""

import time
from collections.abc import Generator
from contextlib import AbstractContextManager, suppress
from typing import Any

import psycopg

from ledger.base.background import repeating

_QUIET_SECONDS = 5  # without an answer, after which the client asks whether the server is alive
_LONGEST_SECONDS = 900  # for one answer, even from a live server; more than a wait for the lock
_HEARTBEAT_SECONDS = 10
_VANISHED_SECONDS = 60  # without a word from a writer, after which the server ends its session

DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,  # notices a connection that the network dropped in silence
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
"""libpq's settings, unless the URL gives others."""


class Unanswered(psycopg.OperationalError):
    """The server is frozen or cut off. Trying again at once would only wait again."""


class Connection(psycopg.Connection[Any]):
    settings: dict[str, Any] | None = None
    """With which to open a second connection. Without them, this one gives up when it is quiet."""

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange when its socket is ready, and several times a second."""
        heard = asked = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                ready, now = (yield wanted), time.monotonic()
                if ready:
                    heard = asked = now
                elif now - asked > _QUIET_SECONDS:
                    if now - heard > _LONGEST_SECONDS or not self._server_is_alive():
                        self.pgconn.finish()
                        raise Unanswered("the database has stopped answering")
                    asked = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value

    def _server_is_alive(self) -> bool:
        if self.settings is None:
            return False
        try:
            with Connection.connect(**self.settings, autocommit=True) as second:
                second.execute("SELECT 1")  # a pooler accepts connections by itself
        except (Unanswered, psycopg.errors.ConnectionTimeout):
            return False
        except psycopg.OperationalError:
            pass  # a refusal, such as "too many clients", is an answer
        return True


def writers_limits() -> str:
    """Statements that make the server end this transaction, and free its lock, if we vanish.

    The first limit covers a writer that stops between statements. The others cover a host that is
    lost in the middle of one.
    """
    limits = {
        "idle_in_transaction_session_timeout": _VANISHED_SECONDS,
        "tcp_user_timeout": _VANISHED_SECONDS,
        "tcp_keepalives_idle": _VANISHED_SECONDS // 2,
        "tcp_keepalives_interval": _HEARTBEAT_SECONDS,
    }
    return "; ".join(f"SET LOCAL {name} = '{seconds}s'" for name, seconds in limits.items())


def heartbeat(connection: psycopg.Connection[Any]) -> AbstractContextManager[None]:
    """Keeps a transaction from looking idle while its writer works, or waits for a slow source."""

    def beat() -> None:
        with suppress(psycopg.Error):  # the writer's next statement meets the same fault
            connection.execute("SELECT 1")

    return repeating(beat, every=_HEARTBEAT_SECONDS)
