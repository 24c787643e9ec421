"""What belongs to a user and not to a ledger: private keys, remembered checkpoints, caches."""

import os
from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path

from ledger.base.files import locked, sync, write_whole
from ledger.signing.saved import tidied


class Home:
    def __init__(self, folder: str | Path | None = None) -> None:
        """`folder`, else KLEDGER_HOME, else the user's own data and cache folders."""
        if folder := folder or os.environ.get("KLEDGER_HOME"):
            self.data = Path(folder).expanduser().absolute()
            self._cache = self.data / "cache"
        else:
            import platformdirs

            self.data = platformdirs.user_data_path("kernel-ledger")
            self._cache = platformdirs.user_cache_path("kernel-ledger")

    def keys(self, ledger_id: str) -> "KeyFolder":
        return KeyFolder(self.data / "ledgers" / ledger_id.removeprefix("sha256:")[:32])

    def audit(self, location: str) -> Path:
        """Where an auditor's memory of one location is kept."""
        return private_folder(self.data / "audits" / _tag(location))

    def witnesses(self) -> Path:
        return private_folder(self.data / "witnesses")

    def witness_key(self, name: str) -> Path:
        return self.witnesses() / f"{_tag(name)}.key"

    def witness_state(self, public: str) -> Path:
        """The folder of what the witness with this public key has cosigned."""
        return self.witnesses() / _tag(public)

    def cache(self, location: str) -> Path:
        return private_folder(self._cache / _tag(location))


class KeyFolder:
    """One ledger's private keys, their last checkpoint, and where it is published."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.default_key = path / "maintainer.key"
        self._signed = path / "last-signed.checkpoint"
        self._published_at = path / "published-at"

    def log_key(self, public: str) -> Path:
        return self.path / f"log-{_tag(public)[:12]}.key"

    def retire(self, public: str) -> bool:
        """Put a log key where no writer looks for it. Returns whether it was here."""
        path = self.log_key(public)
        if was_here := path.exists():
            path.replace(path.with_suffix(".retired"))
            sync(self.path)
        return was_here

    def writers_lock(self) -> AbstractContextManager[None]:
        """Beside the key and not the ledger, so that two copies cannot both sign at once."""
        return locked(private_folder(self.path) / "writers.lock")

    def last_signed(self) -> bytes | None:
        return tidied(self._signed.read_bytes()) if self._signed.exists() else None

    def remember(self, note: bytes) -> None:
        write_whole(self._signed, note)

    def published_at(self) -> str | None:
        return self._published_at.read_text().strip() if self._published_at.exists() else None

    def set_published_at(self, place: str | None) -> None:
        if place:
            write_whole(self._published_at, f"{place}\n".encode(), mode=0o600)
        else:
            self._published_at.unlink(missing_ok=True)


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _tag(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:24]
