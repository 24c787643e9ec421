"""Reading the file that `--witnesses` names."""

from pathlib import Path

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.text import read_text
from ledger.signing.key_text import refuse_private_key
from ledger.witnessing.policy import WitnessPolicy


def read_policy(path: str | Path) -> WitnessPolicy:
    """Raises BadInput, as `FILE, line N: cause`."""
    if not str(path):  # as from an unset variable, which must not pass for needing no witness
        raise BadInput("the name of the witnesses' policy file is empty")
    text = read_text(Path(path), limits.POLICY)
    refuse_private_key(text, str(path))
    return WitnessPolicy.parse(text, str(path))


def policy_if_named(path: str | Path | None) -> WitnessPolicy | None:
    return None if path is None else read_policy(path)
