"""Signing a checkpoint with earlier log keys too, until they are retired.

Witnesses and standard verifiers read no entries, so they know nothing of a rotation. These lines
are only for them: no check of ours needs one, and a host that lacks an old key writes without it.
"""

from collections.abc import Sequence

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.warn import warn
from ledger.home import KeyFolder
from ledger.signing.keys import Key
from ledger.signing.note import Verifier, sign_note


def notes_by_old_keys(text: str, log_keys: Sequence[Verifier], folder: KeyFolder) -> list[bytes]:
    """`log_keys` runs from the first to the current. The newest old key comes first."""
    notes = []
    for old in reversed(log_keys[:-1][-limits.EARLIER_LOG_KEYS :]):
        if (path := folder.log_key(old.key)).exists():
            try:
                if (key := Key.load(path)).public != old.key:
                    raise BadInput(f"{path} holds another key")
                notes.append(sign_note(text, old, key.sign))
            except BadInput as error:
                warn(f"the checkpoint is not signed with an earlier log key: {error}")
    return notes
