"""Where a ledger is: a folder, a PostgreSQL URL, a server's URL, or a published copy."""

import os
import re
from pathlib import Path
from typing import Literal

from ledger.base.errors import BadInput, Unavailable
from ledger.remote.tiles import FolderHost, TileLog
from ledger.signing.key_text import refuse_private_key
from ledger.store.recorder import LedgerTables
from ledger.store.sqlite import LOG_FILE, SqliteRecorder, is_writable
from ledger.store.sqlite_read_only import ReadOnlyRecorder
from ledger.store.store import Store


class Location:
    kind: Literal["folder", "published", "postgres", "url"]

    def __init__(self, given: str | Path | None) -> None:
        self._given = str(given or os.environ.get("KLEDGER_LEDGER") or ".kledger")
        refuse_private_key(self._given, "what was given as the ledger's location")
        scheme, is_url, _ = self._given.partition("://")
        self.label = self.identity = _without_secrets(self._given) if is_url else self._given
        self.folder: Path | None = None
        if not is_url:
            folder = self.folder = Path(self._given).expanduser().resolve()
            is_copy = (folder / "checkpoint").exists() and not (folder / LOG_FILE).exists()
            self.kind, self.identity = "published" if is_copy else "folder", str(folder)
        elif scheme in ("postgresql", "postgres", "http", "https"):
            self.kind = "url" if scheme.startswith("http") else "postgres"
        else:
            raise BadInput(f"{self.label}: expected a folder, or a postgresql or https URL")

    @property
    def is_remote(self) -> bool:
        """Whether it is reachable only as tiles, and so is read through a mirror."""
        return self.kind in ("published", "url")

    def open(self) -> Store | TileLog:
        if self.kind == "url":
            from ledger.remote.http import LedgerHost

            return TileLog(LedgerHost(self._given, self.label), self.label)
        if self.kind == "published" and self.folder:
            return TileLog(FolderHost(self.folder), self.label)
        store = Store(self._recorder(create=False))
        try:
            if not store.recorder.exists():
                raise Unavailable(
                    f"there is no ledger at {self.label}. Name one with --ledger or "
                    "KLEDGER_LEDGER (`kledger demo` makes kledger-demo), or start one with "
                    "`kledger init --origin example.org/kernels`"
                )
            store.check_format()
        except BaseException:
            store.close()
            raise
        return store

    def prepare(self) -> Store:
        """A store that may have no tables yet."""
        if self.kind not in ("folder", "postgres"):
            raise BadInput(f"{self.label} cannot hold a ledger; give a folder or a postgresql URL")
        if self.folder:
            if self.folder.exists() and not self.folder.is_dir():
                raise BadInput(f"{self.label} is a file; a ledger needs a folder")
            self.folder.mkdir(parents=True, exist_ok=True)
        return Store(self._recorder(create=True))

    def _recorder(self, *, create: bool) -> LedgerTables:
        if self.folder:
            if create or is_writable(self.folder, self.folder / LOG_FILE):
                return SqliteRecorder(self.folder, create=create)
            return ReadOnlyRecorder(self.folder)
        try:
            from ledger.store.postgres import PostgresRecorder
        except ImportError:
            raise Unavailable("PostgreSQL needs: pip install 'psycopg[binary,pool]'") from None
        return PostgresRecorder(self._given, self.label)


def _without_secrets(url: str) -> str:
    url = re.sub(r"(?<=[?&])(\w*password)=[^&]*", r"\1=", url)
    return re.sub(r"(?s)(://[^:/@]*):.*@", r"\1@", url).rstrip("/")
