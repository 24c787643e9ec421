"""Signing into a file, for someone who cannot write to the ledger."""

from pathlib import Path
from typing import TYPE_CHECKING

from ledger.api.paths import Paths, paths_of
from ledger.api.signing import Signing
from ledger.base.canonical import is_digest
from ledger.base.errors import BadInput
from ledger.opened.ledger import OpenLedger
from ledger.reports import SubmitReport

if TYPE_CHECKING:
    from ledger.opened.writer import EventWriter
    from ledger.signing.keys import Key
    from ledger.sources.items import Declared


class Outbox(Signing):
    """Signs one action into a new file, which a maintainer appends with `ingest`.

    Names, arguments and general errors are those of `Ledger`. Most of the ledger's rules are
    applied only when the file is ingested. Each action needs an `Outbox` of its own.
    """

    def __init__(self, path: str | Path, *, key: "Key", ledger: "str | Signing") -> None:
        """Prepare to sign. The file is written by the action.

        Args:
            path: The file to write.
            key: The key that signs.
            ledger: An open `Ledger`. If you cannot reach it, give the `id` from its status, and
                name runs by their whole digests.

        Raises:
            BadInput: `path` exists, or the id is not a whole digest.
        """
        self._path, self._key = Path(path), key
        self._opened = None if isinstance(ledger, str) else ledger._readable()
        self._id = (
            self._opened.id if self._opened else "sha256:" + str(ledger).removeprefix("sha256:")
        )
        if not is_digest(self._id):
            raise BadInput("a ledger's id is a whole digest; `kledger status` prints it")
        if self._path.exists():
            raise BadInput(f"{path} exists already; choose another name or remove it")

    def submit(
        self,
        paths: Paths,
        *,
        declared: "Declared | None" = None,
        library: Paths = (),
        skip_invalid: bool = False,
    ) -> SubmitReport:
        """Sign your own results, with the files that they need. Any key may submit.

        Everything in the submission becomes public.

        Args:
            paths: One or more results files or folders, as for `Ledger.ingest`.
            declared: What the files leave out, such as the GPU's clocks.
            library: Files or folders of definitions and solutions that are not near the traces.
            skip_invalid: Sign for the valid rows, and list the others in the report.

        Raises:
            BadInput: A row is invalid, there are no runs or too many, or a file holds a private
                key.
        """
        from ledger.jobs.submit.job import submit
        from ledger.jobs.submit.packing import SubmitRequest
        from ledger.sources.inputs import inputs_of
        from ledger.sources.items import Declared
        from ledger.sources.library import Library

        with inputs_of(paths_of(paths)) as files:
            known = Library(paths_of(library))
            request = SubmitRequest(files, declared or Declared(), known, skip_invalid)
            return submit(self._opened, self._id, self._key, request, self._path)

    def _writer(self) -> "EventWriter":
        from ledger.opened.writer import EventWriter

        return EventWriter(self._key, self._id, self._path)

    def _readable(self) -> OpenLedger | None:
        return self._opened
