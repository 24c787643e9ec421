"""A witness: it cosigns a log's checkpoint only if that extends the last one that it cosigned."""

import time
from collections.abc import Callable, Iterable
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.base.warn import warn
from ledger.home import Home
from ledger.jobs.witness import conflicts
from ledger.jobs.witness.identity import identity, state_of
from ledger.signing.cosignature import cosign
from ledger.signing.key_text import Passphrase
from ledger.signing.note import Verifier
from ledger.witnessing.decision import WitnessRefusal, conflict_of, read_offer, refusal_of
from ledger.witnessing.protocol import SIZE_TYPE


class HttpAnswer(NamedTuple):
    """As HTTP would carry it."""

    status: int
    body: bytes
    media_type: str = "text/plain; charset=utf-8"


class Witness:
    """A C2SP witness: it cosigns a log's checkpoints as long as they form one history.

    It opens no port. Threads and processes may share one. Its key and state are those that `kledger
    witness serve` uses under the same name.

    Attributes:
        vkey: Its public key, as a witness policy lists it.
        origins: The names of the logs that it witnesses.
        folder: Where it keeps its state, and the evidence of any fork.
    """

    def __init__(
        self,
        name: str,
        logs: str | Iterable[str],
        *,
        key: str | Path | None = None,
        passphrase: Passphrase = None,
        home: str | Path | None = None,
        start_empty: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Open a witness. A new one gets a key and an empty state.

        Args:
            name: Its name, such as `example.org/witness`.
            logs: The public key (vkey) of one log, or of several.
            key: Its private key's file. The default is the one for `name` in `home`.
            passphrase: The key's passphrase, or a function that is called if one is needed.
            home: The folder for keys and state. The default is KLEDGER_HOME, or else the user's own
                data folder.
            start_empty: Make an empty state for an existing key. This is safe only if the key has
                never cosigned.
            clock: Gives the time of a cosignature, in seconds since 1970.

        Raises:
            BadInput: The name, a vkey or the key is malformed, or `logs` is empty.
            Unavailable: Its key or its state is lost or damaged.
        """
        self._logs = _by_origin([logs] if isinstance(logs, str) else logs)
        self._identity = identity(name, Home(home), key, passphrase)
        self._state = state_of(self._identity, start_empty=start_empty)
        self._conflicts = self._identity.folder / "conflicts"
        self._clock = clock
        self.vkey = str(self._identity.cosigner)
        self.origins = list(self._logs)
        self.folder = self._identity.folder
        conflicts.recall(self._conflicts)

    def add_checkpoint(self, body: bytes) -> HttpAnswer:
        """Answer a C2SP tlog-witness request to cosign a checkpoint.

        Args:
            body: The body of the HTTP request.

        Returns:
            The HTTP status and body: 200 and a cosignature, or a refusal and its reason.

        Raises:
            Unavailable: The state cannot be read or written.
        """
        offer = read_offer(body, self._logs)
        if isinstance(offer, WitnessRefusal):
            return _refused(offer)
        with self._state.updating(offer.checkpoint.origin) as update:
            latest = update.latest
            if refusal := refusal_of(offer, latest.checkpoint if latest else None):
                if latest and (kind := conflict_of(offer, latest.checkpoint)):
                    conflicts.keep(self._conflicts, kind, offer, latest)
                return _refused(refusal)
            now = self._time_from(latest.time if latest else 1)
            line = cosign(offer.text, self._identity.cosigner, self._identity.key.sign, now)
            update.note = offer.request.note + line
        return HttpAnswer(HTTPStatus.OK, line)

    def checkpoint(self, hashed_origin: str) -> bytes | None:
        """The latest checkpoint of a log that this witness cosigned, or None.

        Args:
            hashed_origin: The SHA-256 of the log's origin, in hex.

        Raises:
            Unavailable: The state cannot be read.
        """
        latest = self._state.latest(hashed_origin)
        return latest.note if latest else None

    def _time_from(self, earliest: int) -> int:
        """A clock that is set back must not date a larger tree before a smaller one."""
        now = int(self._clock())
        if now < earliest:
            warn("the clock is behind the witness's last cosignature, whose time is used instead")
        return max(now, earliest)


def _by_origin(vkeys: Iterable[str]) -> dict[str, list[Verifier]]:
    logs: dict[str, list[Verifier]] = {}
    for key in dict.fromkeys(map(Verifier.parse, vkeys)):
        logs.setdefault(key.name, []).append(key)
    if not logs:
        raise BadInput("a witness needs the vkey of at least one log")
    return logs


def _refused(refusal: WitnessRefusal) -> HttpAnswer:
    answer = HttpAnswer(refusal.status, f"{refusal.reason}\n".encode())
    is_size = refusal.status == HTTPStatus.CONFLICT
    return answer._replace(media_type=SIZE_TYPE) if is_size else answer
