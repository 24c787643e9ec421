"""The definitions and solutions of a synced trace."""

from collections.abc import Iterable

from ledger.base.errors import BadInput
from ledger.jobs.sync.downloads import Download
from ledger.sources.library import Library


class FetchedLibrary(Library):
    """It looks in no folder, so a sync gives the same runs wherever it is started."""

    searches_folders = False

    def __init__(self, downloads: Iterable[Download]) -> None:
        super().__init__()
        for each in downloads:
            document = each.json()
            if not (isinstance(document, dict) and self.add(each.name, document)):
                raise BadInput(f"{each.name} holds no definition or solution")
