import pytest

from tests.support.hosts import hosting
from tests.support.sources import Services


@pytest.fixture
def services(tmp_path):
    with hosting(tmp_path) as host:
        yield Services(host)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that a sync waited. Its clock moves on, and the test does not wait."""
    waited = []
    monkeypatch.setattr("ledger.remote.source_host.sleep", waited.append)
    monkeypatch.setattr("ledger.remote.source_host.monotonic", lambda: sum(waited))
    return waited


@pytest.fixture
def sync(book):
    """Syncs one source that must not fail, and gives its report."""

    def sync(ledger=book, **options):
        size = ledger.view().size
        [source] = ledger.sync(**options).sources
        assert source.error is None
        assert ledger.view().size - size == (0 if options.get("dry_run") else source.appended)
        return source

    return sync
