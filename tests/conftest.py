import os
import secrets
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ledger import Ledger
from tests.support import ORIGIN, ROOT, TRACES, require
from tests.support.commands import Kledger
from tests.support.postgres import Cluster
from tests.support.story import write_story

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """No test sees the user's keys or ledger. Ledgers have folders of their own in here."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("KLEDGER_")]:
            patch.delenv(name)
        patch.setenv("KLEDGER_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("KLEDGER_DEBUG", "1")
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """Other people's data and vectors, which lie beside the checkout and are never committed."""
    folder = ROOT.parent / "shared"
    require((folder / "public").is_dir(), "the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def catalog_file(shared):
    return next((shared / "public/kernelindex").glob("catalog-*.zst"))


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a new ledger can go, on each database."""
    if request.param == "sqlite":
        return str(tmp_path / "stored")
    return request.getfixturevalue("cluster").database(f"test_{secrets.token_hex(6)}")


@pytest.fixture
def book(tmp_path):
    """An empty ledger, at the default location."""
    with Ledger.create(tmp_path / ".kledger", origin=ORIGIN) as ledger:
        yield ledger


@pytest.fixture
def measured(book):
    """A ledger with the first pass of the RMSNorm measurements."""
    book.ingest(TRACES / "h100-card-a-pass-1.jsonl")
    return book


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """A history with every type of event. Tests read it, and change only copies of it."""
    folder = tmp_path_factory.mktemp("story")
    return write_story(folder / "ledger", folder)


@pytest.fixture
def story_copy(story, tmp_path):
    return Path(shutil.copytree(story.location, tmp_path / "copy"))


@pytest.fixture
def kledger(capsysbinary):
    return Kledger(capsysbinary)
