"""The recorder on PostgreSQL, for writers and servers on several hosts. One ledger a database."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import psycopg
from eventsourcing.persistence import PersistenceError, StoredEvent
from eventsourcing.postgres import ConnectionPool, PostgresApplicationRecorder, PostgresDatastore
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row, tuple_row

from ledger.base.errors import BadInput, Unavailable, VerificationFailed
from ledger.store.postgres_connection import (
    DEFAULTS,
    Connection,
    Unanswered,
    heartbeat,
    writers_limits,
)
from ledger.store.recorder import APPEND_ONLY, EVENTS, FORMAT, Commit, LedgerTables

_WRITERS_LOCK = int.from_bytes(b"kledger1")
# A pooler may give each transaction another session, so no setting, lock or prepared statement
# outlasts its transaction.
_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = public"
# Read committed, so that what is read after the lock includes the commit that held it before.
_BEGIN_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = public; "
    "SET LOCAL lock_timeout = '10min'; {limits}; "
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'; "
    f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
)
_SET_FACTS = (
    "INSERT INTO facts SELECT * FROM unnest(%b::bytea[], %b::bytea[]) "
    "ON CONFLICT (key) DO UPDATE SET value = excluded.value"
)
_SCHEMA = (
    "CREATE TABLE hashes (position bigint PRIMARY KEY, hash bytea NOT NULL)",
    "CREATE TABLE checkpoints (size bigint PRIMARY KEY, note bytea NOT NULL)",
    "CREATE TABLE facts (key bytea PRIMARY KEY, value bytea NOT NULL)",
    "CREATE TABLE blobs (digest bytea, part int, data bytea NOT NULL, PRIMARY KEY (digest, part))",
    "CREATE TABLE about (format int NOT NULL)",
    f"INSERT INTO about VALUES ({FORMAT})",
    "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
    "AS $$ BEGIN RAISE 'the log is append-only'; END $$",
    *(
        f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "EXECUTE FUNCTION refuse_change()"
        for table in APPEND_ONLY
    ),
)


class _Datastore(PostgresDatastore):
    """Takes all of libpq's settings, and lends a thread the connection of its open transaction."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__("", "", "", "", "", originator_id_type="text")
        self.held = threading.local()
        self.pool = ConnectionPool(
            kwargs=settings
            | {"autocommit": True, "row_factory": dict_row, "prepare_threshold": None},
            connection_class=Connection,
            configure=lambda connection: setattr(connection, "settings", settings),
            min_size=1,
            max_size=16,
            open=False,
            timeout=10,
            reconnect_timeout=3,  # else its pauses outlast the restart that they wait for
        )

    def register_type_adapters(self) -> None:
        """None is needed: entries go in by COPY."""

    @contextmanager
    def get_connection(self) -> Iterator[Any]:
        yield self.held.connection


class PostgresRecorder(LedgerTables, PostgresApplicationRecorder):
    datastore: _Datastore

    def __init__(self, url: str, label: str) -> None:
        """`label` is the URL without its password, and is all that messages show."""
        LedgerTables.__init__(self)
        self._url, self._label, settings = url, label, _settings(url, label)
        with self.errors():
            psycopg.connect(**settings).close()  # a pool would hide why it cannot connect
        PostgresApplicationRecorder.__init__(self, _Datastore(settings), events_table_name=EVENTS)
        self.datastore.pool.open()

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn) as error:
            raise VerificationFailed(f"{self._label} is damaged: {_first_line(error)}") from None
        except (psycopg.Error, PersistenceError) as error:
            raise Unavailable(f"{self._label}: {_first_line(error)}") from None

    def create(self) -> None:
        stock = [statement.as_string() for statement in self.sql_create_statements]
        with self.session(write=True) as cursor:
            for statement in (
                *(s for s in stock if s.startswith(("CREATE TABLE", "CREATE UNIQUE"))),
                *_SCHEMA,
            ):
                cursor.execute(statement)

    def exists(self) -> bool:
        return self.has_table("checkpoints")

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'public' AND tablename = ?"
        return bool(self.query(sql, (name,)))

    def opener(self) -> tuple[Any, ...]:
        return type(self), self._url, self._label

    def scrub(self) -> None:
        """Frees the rows. PostgreSQL's own WAL and backups keep them until those are recycled."""
        with suppress(psycopg.Error), self.datastore.pool.connection() as connection:
            connection.execute("VACUUM public.blobs")

    def close(self) -> None:
        self.datastore.close()

    def select_events(self, *args: Any, **kwargs: Any) -> Sequence[StoredEvent]:
        with self.session():
            return list(super().select_events(*args, **kwargs))

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Any]:
        pool = self.datastore.pool
        begin = _BEGIN_WRITE.format(limits=writers_limits()) if write else _BEGIN_READ
        with ExitStack() as stack:
            connection = stack.enter_context(pool.connection())  # which commits or rolls back
            try:
                connection.execute(begin)
            except psycopg.OperationalError as error:
                if isinstance(error, Unanswered) or not connection.broken:
                    raise
                stack.close()
                pool.check()  # the server has restarted, so the idle connections are dead too
                connection = stack.enter_context(pool.connection())
                connection.execute(begin)
            self.datastore.held.connection = connection
            with heartbeat(connection) if write else nullcontext():
                yield connection.cursor(binary=True, row_factory=tuple_row)
            connection.commit()  # the pool passes over a lost connection in silence

    def lookup(self, table: str, key: str, value: str, keys: Sequence[Any]) -> dict[Any, Any]:
        return dict(
            self.query(f"SELECT {key}, {value} FROM {table} WHERE {key} = ANY(?)", [[*keys]])
        )

    def _query(self, cursor: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
        cursor.execute(sql.replace("?", "%s"), parameters)
        return list(cursor.fetchall()) if cursor.description else []

    def _write(self, cursor: Any, events: Sequence[StoredEvent], commit: Commit) -> None:
        """By COPY and arrays, which cost a tenth of a statement for each row."""
        entries = [(e.originator_id, e.originator_version, e.topic, e.state) for e in events]
        columns = "originator_id, originator_version, topic, state"
        _copy(cursor, f"{EVENTS} ({columns})", ["text", "bigint", "text", "bytea"], entries)
        _copy(cursor, "hashes", ["bigint", "bytea"], commit.hashes)
        _copy(cursor, "checkpoints", ["bigint", "bytea"], commit.checkpoints)
        if commit.facts:
            cursor.execute(_SET_FACTS, [list(column) for column in zip(*commit.facts, strict=True)])
        for part in commit.parts:
            cursor.execute("INSERT INTO blobs VALUES (%b, %b, %b) ON CONFLICT DO NOTHING", part)


def _copy(cursor: Any, table: str, types: list[str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        with cursor.copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)


def _settings(url: str, label: str) -> dict[str, Any]:
    """libpq's own messages quote the URL, and it reads a stray `@` or `/` as the host's start."""
    credentials = url.partition("://")[2].rpartition("@")[0]
    with suppress(psycopg.Error, ValueError):
        if ":" not in credentials or not re.search(r"[@/?#]", credentials):
            return DEFAULTS | conninfo_to_dict(url)
    raise BadInput(f"{label} is not a PostgreSQL URL; percent-encode any @ / ? # % in its parts")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
