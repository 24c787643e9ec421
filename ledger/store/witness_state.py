"""A witness's memory: the latest checkpoint that it cosigned of each log, in a SQLite file.

A witness that forgets would cosign a second history. So the file is never made on demand, and each
row must bear the witness's own cosignature. Each use opens the file anew, so that a witness stops
if the file is removed under it.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ledger.base.errors import BadInput, TooNew, Unavailable, VerificationFailed
from ledger.base.files import write_whole
from ledger.base.sqlite import connect
from ledger.signing.cosignature import Cosigner, cosignatures
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.protocol import origin_hash

_VERSION = 1
_SCHEMA = f"""
    PRAGMA user_version = {_VERSION};
    CREATE TABLE witness (vkey TEXT NOT NULL);
    CREATE TABLE latest (origin_hash TEXT PRIMARY KEY, note BLOB NOT NULL);
"""
# A commit ends by removing its rollback journal, and only EXTRA waits until that is on the disk.
_PRAGMAS = ("synchronous = EXTRA", "fullfsync = ON", "busy_timeout = 10000")


class Latest(NamedTuple):
    checkpoint: Checkpoint
    time: int
    note: bytes  # with the log's lines and the witness's


class WitnessState:
    def __init__(self, path: Path, witness: Cosigner) -> None:
        """Raises Unavailable if the file is missing or damaged."""
        self.path, self._witness = path, witness
        self._turn = threading.Lock()  # SQLite's waiters poll, so one could lose every time
        with self._connected() as db:
            self._check(db)

    @staticmethod
    def create(path: Path, witness: Cosigner) -> None:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            db.executescript(_SCHEMA)
            db.execute("INSERT INTO witness VALUES (?)", [str(witness)])
            write_whole(path, db.serialize(), replace=False)

    def latest(self, hashed_origin: str) -> Latest | None:
        with self._connected() as db:
            return self._read(db, hashed_origin)

    @contextmanager
    def updating(self, origin: str) -> Iterator["Update"]:
        """No other thread or process updates until this ends. By then the change is durable."""
        with self._turn, self._connected() as db:
            db.execute("BEGIN IMMEDIATE")
            update = Update(self._read(db, origin_hash(origin)))
            yield update
            if update.note:
                row = origin_hash(origin), update.note
                db.execute("INSERT OR REPLACE INTO latest VALUES (?, ?)", row)
            db.execute("COMMIT")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self.path, "mode=rw", _PRAGMAS)) as db:
                yield db
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite may quote damaged bytes
            raise self._unusable(error) from None

    def _check(self, db: sqlite3.Connection) -> None:
        [(version,)] = db.execute("PRAGMA user_version")
        if version > _VERSION:
            raise TooNew(f"{self.path}: version {version} of a witness's state")
        if db.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            raise self._unusable("it is damaged")
        vkeys = [vkey for (vkey,) in db.execute("SELECT vkey FROM witness")]
        if vkeys != [str(self._witness)]:
            raise self._unusable(
                f"it belongs to {vkeys[0] if vkeys else 'no witness'}, not to {self._witness}"
            )
        for (hashed_origin,) in db.execute("SELECT origin_hash FROM latest").fetchall():
            self._read(db, hashed_origin)

    def _read(self, db: sqlite3.Connection, hashed_origin: str) -> Latest | None:
        query = "SELECT CAST(note AS BLOB) FROM latest WHERE origin_hash = ?"
        if not (row := db.execute(query, [hashed_origin]).fetchone()):
            return None
        note = row[0]
        try:
            checkpoint, times = Checkpoint.claimed_by(note), cosignatures(note, self._witness)
        except (BadInput, VerificationFailed) as error:
            raise self._unusable(f"a checkpoint in it is damaged: {error}") from None
        if not times or origin_hash(checkpoint.origin) != hashed_origin:
            raise self._unusable("a checkpoint in it is damaged")
        return Latest(checkpoint, max(times), note)

    def _unusable(self, cause: object) -> Unavailable:
        return Unavailable(f"the witness cannot use its state, {self.path}: {cause}")


class Update:
    """What is stored for one log. Set `note` to replace it."""

    def __init__(self, latest: Latest | None) -> None:
        self.latest = latest
        self.note: bytes | None = None
