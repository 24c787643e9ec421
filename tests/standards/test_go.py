import os
import shutil
import subprocess
from pathlib import Path

from tests.support import require, run_document, write_lines

GOPATH = Path("/usr/share/gocode")


def test_go_recomputes_the_root_and_tiles(book, tmp_path):
    has_tlog = (GOPATH / "src/golang.org/x/mod/sumdb/tlog").is_dir()
    require(shutil.which("go") and has_tlog, "Debian's golang-go and golang-golang-x-mod-dev")
    settings = {"GO111MODULE": "off", "GOPROXY": "off", "GOPATH": str(GOPATH), "GOFLAGS": ""}
    settings["GOCACHE"] = str(tmp_path / "go-cache")
    source = Path(__file__).with_name("recompute.go")
    subprocess.run(
        ["go", "build", "-o", "recompute", source], env=os.environ | settings, check=True
    )
    for values in (range(1, 200), range(200, 598)):
        book.ingest(write_lines("runs.jsonl", map(run_document, values)))
        book.publish("site")
    command = ["./recompute", "site", book.view().status().vkey]
    assert subprocess.check_output(command, text=True) == "600 4\n"
    rotated = book.rotate_log_key()
    book.publish("site")
    for vkey in rotated.old_vkey, rotated.vkey:
        assert subprocess.check_output([*command[:2], vkey], text=True).startswith("601 ")
    Path("site/tile/0/001").write_bytes(bytes(8192))
    assert b"differs" in subprocess.run(command, capture_output=True).stderr
