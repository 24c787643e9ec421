"""What witnesses say of the log."""

from typing import Literal

from projections.answers.base import Answer


class Cosignature(Answer):
    witness: str  # the name in its key, which anyone can choose
    vkey: str
    time: str


class Witnessed(Answer):
    """What witnesses say of the log's first `size` entries, from cosignatures that were checked.

    As `witnessed`, `time` is when they last knew no larger log. As `existed_by`, it is when they
    had first seen the entry.
    """

    size: int
    time: str
    chosen_by: Literal["policy", "ledger"]  # the reader's policy, or whoever runs the ledger
    cosignatures: list[Cosignature]
