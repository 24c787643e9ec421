"""Reading the file that `--witnesses` names."""

from pathlib import Path

from ledger.base import limits
from ledger.base.text import read_text
from ledger.signing.key_text import refuse_private_key
from ledger.witnessing.policy import Policy


def read_policy(path: str | Path) -> Policy:
    """Raises BadInput, as `FILE, line N: cause`."""
    text = read_text(Path(path), limits.POLICY)
    refuse_private_key(text, str(path))
    return Policy.parse(text, str(path))
