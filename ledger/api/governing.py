"""The methods of `Ledger` with which maintainers manage the policy, keys and witnesses."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ledger import reports
from ledger.api.writing import Writing
from ledger.base.canonical import present
from ledger.events.types import Role, Type
from ledger.reports import Written

if TYPE_CHECKING:
    pass


class Governing(Writing):
    def set_policy(
        self,
        *,
        tolerance: float | None = None,
        protocols: Mapping[str, float | None] | None = None,
        groups: Mapping[str, float | None] | None = None,
        attesters: Literal["any", "granted"] | None = None,
        url: str | None = None,
    ) -> Written:
        """Change what is given. Tolerances are fractions; None removes a protocol's or group's."""
        from ledger.jobs.governance import PolicyChange, set_policy

        change = PolicyChange(tolerance, protocols or {}, groups or {}, attesters, url)
        return set_policy(self._opened, self._writer(), change)

    def grant(
        self,
        key: str | Path,
        *,
        role: Role,
        name: str,
        operator: str | None = None,
        machine: str | None = None,
    ) -> Written:
        """`key` is a public key file, an `ssh-ed25519` line, or a `Key.public`."""
        from ledger.signing.keys import read_public_key

        place = {"operator": operator, "machine": machine}
        return self._sign(Type.GRANTED, key=read_public_key(key), role=role, name=name, **place)

    def revoke(
        self, key: str | Path, reason: str, *, compromised_since: int | None = None
    ) -> Written:
        """`key` may also be a name or fingerprint that the ledger knows."""
        from ledger.jobs.governance import revoke
        from ledger.opened.keyring import public_key

        writer = self._writer()
        revoked = public_key(self._opened.view(), key)
        return revoke(self._opened, writer, revoked, reason, compromised_since)

    def rotate_key(self, old: str | Path, new: str | Path) -> Written:
        """Give `new` the grant of `old`, and revoke `old`, in one commit."""
        from ledger.jobs.governance import replace_key
        from ledger.opened.keyring import public_key
        from ledger.signing.keys import read_public_key

        writer, view = self._writer(), self._opened.view()
        return replace_key(view, writer, public_key(view, old), read_public_key(new))

    def rotate_log_key(self) -> reports.Rotated:
        """The old key signs checkpoints too, for the witnesses' sake, until `retire_log_keys`."""
        from ledger.jobs.rotation import rotate_log_key

        return rotate_log_key(self._opened, self._writer())

    def retire_log_keys(self) -> reports.Retired:
        """From the next commit on, this host signs with the current log key alone."""
        from ledger.jobs.rotation import retire_log_keys

        return retire_log_keys(self._opened)

    def collect(self, witnesses: str | Path, *, timeout: float = 10) -> reports.Collected:
        """Ask the witnesses in a policy file to cosign the latest checkpoint, and keep their lines.

        A witness's fault raises nothing: see the answer's `quorum_met` and `alarm`.
        """
        from ledger.jobs.collect import collect
        from ledger.opened.policy_file import read_policy

        return collect(self._opened, read_policy(witnesses), timeout)

    def dismiss_alarms(self) -> reports.Dismissed:
        """Let writes go on after a witness's alarm. If the witness was right, they fork the log."""
        from ledger.jobs.collect import dismiss

        return dismiss(self._opened)

    def _sign(self, kind: Type, **body: Any) -> Written:
        from ledger.opened.writer import Draft

        return self._writer().commit([Draft(kind, present(**body))])
