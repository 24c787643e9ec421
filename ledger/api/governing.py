"""The methods of `Ledger` with which maintainers manage the policy, keys and witnesses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from ledger import reports
from ledger.api.writing import Writing
from ledger.base.canonical import present
from ledger.events.types import Role, Type
from ledger.reports import Written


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
        """Change the policy. What you leave out stays as it is.

        Args:
            tolerance: How far a rerun may differ and still agree, as a fraction: 0.05 is 5%.
            protocols: Tolerances for single protocols, by name or digest. None removes one.
            groups: Tolerances for single groups, by the start of a key or id. None removes one.
            attesters: Whether `"any"` key may attest and dispute, or only `"granted"` ones.
            url: Where the ledger is served. Citations link to it. An empty string removes it.

        Raises:
            NotFound: A name matches no group, or does not match exactly one protocol.
        """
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
        """Give a key a role.

        Args:
            key: A public key file's path, an `ssh-ed25519` line, or a `Key.public`.
            role: `"maintainer"`, `"importer"`, `"runner"` or `"contributor"`.
            name: What to call the key's holder.
            operator: For a runner, the person or organisation that runs it.
            machine: For a runner, the machine that it runs on.

        Raises:
            BadInput: `key` is not an Ed25519 public key, a runner lacks `operator` or `machine`, or
                another role has one.
            NotAllowed: `key` is revoked, or already has another grant.
        """
        from ledger.signing.keys import read_public_key

        place = {"operator": operator, "machine": machine}
        return self._sign(Type.GRANTED, key=read_public_key(key), role=role, name=name, **place)

    def revoke(
        self, key: str | Path, reason: str, *, compromised_since: int | None = None
    ) -> Written:
        """Stop a key from ever appending again.

        Args:
            key: A public key as for `grant`, or a name or fingerprint that the ledger knows.
            reason: Why it is revoked.
            compromised_since: Also void the results, remarks and corrections that it signed from
                this entry on.

        Returns:
            The receipts. `unvoided` lists the compromised key's entries that still stand.

        Raises:
            NotFound: The name matches no key.
            BadInput: `key` is a log key, or `compromised_since` is past the end of the log.
            NotAllowed: It is the last maintainer's key.
        """
        from ledger.jobs.governance import revoke
        from ledger.opened.keyring import public_key

        writer = self._writer()
        revoked = public_key(self._opened.view(), key)
        return revoke(self._opened, writer, revoked, reason, compromised_since)

    def rotate_key(self, old: str | Path, new: str | Path) -> Written:
        """Move a grant to a new key and revoke the old one, in one commit.

        Args:
            old: A public key as for `grant`, or a name or fingerprint that the ledger knows.
            new: A public key as for `grant`.

        Raises:
            NotFound: `old` matches no key, or has no grant.
            BadInput: `new` is the same key as `old`.
            NotAllowed: `new` is revoked, or already has another grant.
        """
        from ledger.jobs.governance import replace_key
        from ledger.opened.keyring import public_key
        from ledger.signing.keys import read_public_key

        writer, view = self._writer(), self._opened.view()
        return replace_key(view, writer, public_key(view, old), read_public_key(new))

    def rotate_log_key(self) -> reports.Rotated:
        """Make a new log key, and sign checkpoints with it from now on.

        The old key signs them too until `retire_log_keys`, so that witnesses have time to change.

        Returns:
            Both public keys, and in `for_witnesses` a message to send to their operators.

        Raises:
            NotAllowed: This host lacks the log key, or reaches the ledger through a server.
        """
        from ledger.jobs.rotation import rotate_log_key

        return rotate_log_key(self._opened, self._writer())

    def retire_log_keys(self) -> reports.Retired:
        """Make this host sign with only the current log key, from the next commit on.

        Raises:
            BadInput: The log key was never rotated.
        """
        from ledger.jobs.rotation import retire_log_keys

        return retire_log_keys(self._opened)

    def collect(self, witnesses: str | Path, *, timeout: float = 10) -> reports.Collected:
        """Ask witnesses to cosign the latest checkpoint, and keep their cosignatures.

        Args:
            witnesses: The path of the witness policy that lists them.
            timeout: How many seconds to wait for the witnesses, which are asked together.

        Returns:
            Each witness's answer. One that fails raises nothing, so check `quorum_met` and `alarm`.

        Raises:
            BadInput: The policy is malformed, or gives no witness a URL.
            NotAllowed: This host lacks the ledger's database or its log key.
        """
        from ledger.jobs.collect import collect
        from ledger.opened.policy_file import read_policy

        return collect(self._opened, read_policy(witnesses), timeout)

    def dismiss_alarms(self) -> reports.Dismissed:
        """Allow writes again after a witness reported a larger or different tree.

        If the witness was right, the next write forks the log for good.

        Raises:
            NotAllowed: This host lacks the ledger's database or its log key.
        """
        from ledger.jobs.collect import dismiss

        return dismiss(self._opened)

    def _sign(self, kind: Type, **body: Any) -> Written:
        from ledger.opened.writer import Draft

        return self._writer().commit([Draft(kind, present(**body))])
