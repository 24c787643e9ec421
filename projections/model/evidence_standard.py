"""Which reruns a reader accepts as evidence. Every view has one such standard."""

from typing import NamedTuple

from ledger.signing.public import fingerprint

DEFAULT_TOLERANCE = 0.05


class Standard(NamedTuple):
    """As it is made, it accepts all that the ledger does. A reader can only take away."""

    runners: frozenset[str] | None = None  # the fingerprints of the only keys that count
    tolerance: float | None = None  # the most that a policy may allow
    typed: bool = True  # whether a rerun counts that was typed in, or matched by name alone
    from_trust_file: bool = False  # answers then say so, even if it sets no limit
    # Only to replay its snapshots: none of the corrections made to levels since that release.
    as_release_1_0: bool = False

    def trusts(self, signer: str) -> bool:
        return self.runners is None or fingerprint(signer) in self.runners

    def accepts(self, signer: str, how: str) -> bool:
        return self.trusts(signer) and (self.typed or how == "source")

    def capped(self, tolerance: float) -> float:
        return tolerance if self.tolerance is None else min(tolerance, self.tolerance)

    def with_default_tolerance(self) -> "Standard":
        return self._replace(tolerance=self.capped(DEFAULT_TOLERANCE))

    def without_typed(self) -> "Standard":
        return self._replace(typed=False)
