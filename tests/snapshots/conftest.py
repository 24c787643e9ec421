import pytest

from ledger import Key, Ledger
from ledger.jobs.snapshots.formats import FORMATS


@pytest.fixture(scope="session")
def exported(story, tmp_path_factory):
    """The story in each format, in a folder of that name. Tests only read them."""
    folder = tmp_path_factory.mktemp("exported")
    with Ledger(story.location, key=Key()) as ledger:
        for format in FORMATS:
            ledger.export(folder / format, format=format)
    return folder


@pytest.fixture
def told(story):
    with Ledger(story.location) as ledger:
        yield ledger
