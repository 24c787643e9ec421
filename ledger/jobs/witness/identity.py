"""A witness's key, and the folder of state that goes with it."""

from pathlib import Path
from typing import NamedTuple

from ledger.base.errors import BadInput, Unavailable
from ledger.base.files import locked, sync
from ledger.home import Home
from ledger.signing.cosignature import Cosigner
from ledger.signing.key_text import Passphrase
from ledger.signing.keys import Key
from ledger.signing.note import is_key_name
from ledger.store.witness_state import WitnessState


class Identity(NamedTuple):
    cosigner: Cosigner
    key: Key
    key_file: Path
    folder: Path  # named after the public key, so that copies of one key file share one state

    @property
    def state_file(self) -> Path:
        return self.folder / "state.db"


def identity(
    name: str, home: Home, key_file: str | Path | None = None, passphrase: Passphrase = None
) -> Identity:
    """The witness of this name. If its key file is missing, a key and an empty state are made."""
    if not is_key_name(name):
        raise BadInput(
            "a witness's name has no spaces and no `+`; use one such as example.org/witness"
        )
    path = home.witness_key(name) if key_file is None else Path(key_file)
    with locked(home.witnesses()):
        is_new = not path.exists()
        if is_new and Path(f"{path}.pub").exists():
            raise Unavailable(
                f"the witness's key, {path}, is missing. Restore it, "
                f"or remove {path}.pub to get a new key, which no policy lists yet"
            )
        key = Key() if is_new else Key.load(path, passphrase)
        found = Identity(Cosigner(name, key.public), key, path, home.witness_state(key.public))
        if is_new:  # the state first, so that a key without a state always means a loss
            _create_state(found)
            key.save(path)
    return found


def state_of(witness: Identity, *, start_empty: bool = False) -> WitnessState:
    """Raises Unavailable if it is damaged, or if it is missing and `start_empty` is not set."""
    if not witness.state_file.exists():
        if not start_empty:
            raise Unavailable(
                f"the key {witness.key_file} exists, but its state, {witness.state_file}, does "
                "not. Without it the witness could cosign a second history of a log. Bring the "
                "state here, or use a new name and key. If this key has never cosigned anything, "
                "add --start-empty once"
            )
        _create_state(witness)
    return WitnessState(witness.state_file, witness.cosigner)


def _create_state(witness: Identity) -> None:
    WitnessState.create(witness.state_file, witness.cosigner)
    sync(witness.folder.parent)
