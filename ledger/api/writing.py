"""What every part of `Ledger` that writes needs: the open ledger, the key and a writer."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.api.signing import Signing
from ledger.opened.ledger import OpenLedger
from ledger.signing.key_text import Passphrase

if TYPE_CHECKING:
    from ledger.opened.writer import EventWriter
    from ledger.signing.keys import Key


class Writing(Signing):
    _opened: OpenLedger
    _given_key: "Key | str | Path | None"
    _passphrase: Passphrase

    @cached_property
    def key(self) -> "Key":
        """The key that signs. It is loaded when first needed.

        Raises:
            NotAllowed: No key was given, and there is no default one.
            BadInput: The key cannot be read, or its passphrase is missing or wrong.
        """
        from ledger.opened.keyring import signing_key

        return signing_key(self._given_key, self._passphrase, self._opened)

    def _writer(self) -> "EventWriter":
        """It catches up with the published place, so call it before looking up any name."""
        from ledger.opened.writer import EventWriter

        sink = self._opened.sink
        self._opened.catch_up()
        self._opened.warn_of_clock()
        return EventWriter(self.key, self._opened.id, sink)

    def _readable(self) -> OpenLedger:
        return self._opened
