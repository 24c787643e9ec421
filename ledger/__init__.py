"""A signed, append-only ledger of GPU-kernel benchmark results.

The names in `__all__` are the public API. Every module beneath is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.api.files import cite_snapshot, clone, manifest_digests, manifest_schema, verify
    from ledger.api.handle import Ledger
    from ledger.api.outbox import Outbox
    from ledger.api.view import LedgerView
    from ledger.base.errors import (
        BadInput,
        LedgerError,
        NotAllowed,
        NotFound,
        Unavailable,
        VerificationFailed,
    )
    from ledger.jobs.witness.service import Witness
    from ledger.reports import AuditFailed
    from ledger.signing.keys import Key
    from ledger.sources.items import Declared
    from projections.queries.search import Filters

__all__ = [
    "AuditFailed",
    "BadInput",
    "Declared",
    "Filters",
    "Key",
    "Ledger",
    "LedgerError",
    "LedgerView",
    "NotAllowed",
    "NotFound",
    "Outbox",
    "Unavailable",
    "VerificationFailed",
    "Witness",
    "cite_snapshot",
    "clone",
    "manifest_digests",
    "manifest_schema",
    "verify",
]

_MODULES = {
    "AuditFailed": "ledger.reports",
    "Declared": "ledger.sources.items",
    "Filters": "projections.queries.search",
    "Key": "ledger.signing.keys",
    "Ledger": "ledger.api.handle",
    "LedgerView": "ledger.api.view",
    "Outbox": "ledger.api.outbox",
    "Witness": "ledger.jobs.witness.service",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Each name is imported when first used, so that a command pays only for what it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'ledger' has no attribute {name!r}")
        usual = "ledger.api.files" if name.islower() else "ledger.base.errors"
        return getattr(import_module(_MODULES.get(name, usual)), name)
