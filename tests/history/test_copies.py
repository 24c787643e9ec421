"""Publishing, reading from a static host, and cloning."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ledger import Ledger, NotAllowed, VerificationFailed, clone
from tests.support import run_document, run_of, runs, write_lines
from tests.support.answers import every_answer
from tests.support.story import write_story


@pytest.fixture
def static_host(tmp_path):
    fetched = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            fetched.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/site", fetched
        server.shutdown()


def test_a_static_host_is_read_and_audited_fetching_only_what_is_new(book, static_host):
    url, fetched = static_host
    book.ingest(write_lines("runs.jsonl", map(run_document, range(1, 600))))
    book.publish("site")
    with Ledger(url) as remote:
        assert remote.audit().blobs == {"checked": 0, "erased": 0, "withheld": 1}
        assert runs(remote) == runs(book)
        book.attest(best := runs(book)[0].digest, "reproduced", "Same")
        published = book.publish("site")
        assert (published.tiles, published.blobs) == (2, 1)
        fetched.clear()
        assert remote.audit().checked == 1
        assert remote.view().show(best).attestations[0].note == "Same"
        assert not [path for path in fetched if path.endswith(("/000", "/001"))]
        with pytest.raises(NotAllowed, match="read-only"):
            remote.attest(best, "reproduced", "Again")


def test_private_files_are_never_published(measured):
    measured.publish("site")
    assert not Path("site/blobs").exists()
    assert clone("site", "copy").withheld == 11
    with Ledger("copy") as copy:
        assert copy.audit().blobs["withheld"] == 11
        assert clone(".kledger", "copy").withheld == 0
        assert copy.audit().blobs["checked"] == 11


def test_a_host_may_drop_a_partial_tile_once_it_has_the_full_one(book):
    early = book.checkpoint()
    book.ingest(write_lines("runs.jsonl", map(run_document, range(1, 300))))
    book.publish("site")
    Path("site/checkpoint").write_bytes(early)  # as a cache may still serve it
    assert not Path("site/tile/entries/000.p").exists()
    with Ledger("site") as site:
        assert (site.audit().size, site.view().size) == (1, 1)


def test_publishing_again_replaces_a_lost_tile(measured):
    measured.publish("site")
    next(Path("site/tile/entries").glob("*/*")).unlink()
    assert measured.publish("site").tiles == 1


def test_the_whole_story_on_either_database_and_cloned_each_way(location, tmp_path):
    story = write_story(location, tmp_path)
    with Ledger(location) as original:
        assert original.audit(vkey=story.vkey).checked == story.size
        clone(location, "copy", vkey=story.vkey)
        with Ledger("copy") as copy:
            assert every_answer(copy.view()) == every_answer(original.view())


def test_a_clone_restores_a_ledger_that_can_be_written_again(measured, location):
    clone(".kledger", location)
    measured.retract(run_of(measured, "torch_eager"), "Wrong")
    assert clone(".kledger", location).entries == 1
    with Ledger(location) as restored:
        restored.reinstate(run_of(measured, "torch_eager"), "Right")
        assert restored.audit().ok
    with pytest.raises(VerificationFailed, match="or the log was rolled back"):
        clone(".kledger", location)
