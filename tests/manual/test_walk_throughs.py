"""The README's and the guides' commands, taken from those pages and run as a reader would.

A page's `sh` blocks are one script. A `text` block quotes the output of the block before it.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from ledger.cli.main import run
from tests.support import DATA, ROOT
from tests.support.commands import serving
from tests.support.shell import run_script

pytestmark = pytest.mark.xdist_group("walk-throughs")  # so that the demo is made once

README = ROOT / "README.md"
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
END_OF_BLOCK = "-- end of block --"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder in which `kledger demo` ran, with the keys that it made, and what it printed."""
    folder, told = tmp_path_factory.mktemp("demo"), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(told):
        patch.chdir(folder)
        patch.setenv("KLEDGER_HOME", str(folder / ".home"))
        patch.setenv("PATH", str(folder))
        patch.setattr(sys, "argv", ["my env/bin/kledger", "demo"])
        assert run(["demo"]) == 0
    return folder, told.getvalue()


@pytest.fixture
def shell(demo, tmp_path, monkeypatch, capsys):
    """Runs a script in an empty folder, as a user who has no keys yet."""
    monkeypatch.setenv("KLEDGER_HOME", str(tmp_path / ".home"))

    def command(arguments):
        if arguments == ["demo"]:
            shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
            return 0, demo[1], ""
        if arguments == ["serve"]:
            with serving(Path(os.environ.get("KLEDGER_LEDGER", ".kledger")).absolute()) as url:
                return 0, urllib.request.urlopen(url).read().decode(), ""
        capsys.readouterr()
        return run(arguments), *capsys.readouterr()

    return lambda script: run_script(script, command)


def follow(page, shell, prelude=""):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page.read_text())
    assert blocks
    script = "".join(f"{commands}echo '{END_OF_BLOCK}'\n" for commands, _ in blocks)
    outputs = shell(prelude + script).split(END_OF_BLOCK)[:-1]
    for (_, quoted), output in zip(blocks, outputs, strict=True):
        for line in quoted.splitlines():
            assert re.search(pattern_of(line), output), f"{line!r} is not in:\n{output}"


def pattern_of(quoted):
    """Columns may be wider than on the page, and `…` stands for the rest of a line."""
    return r" *".join(".*" if word == "…" else re.escape(word) for word in quoted.split())


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_works_in_an_empty_folder(guide, shell):
    follow(guide, shell)


def test_the_readme_works_in_a_clone(shell):
    """Only `make demo` is run. CI runs `make test`, and installs the package."""
    Path("data").symlink_to(DATA)
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/activate").touch()
    prelude = f"""
        make() {{
            command make --dry-run --directory '{ROOT}' "$1" >/dev/null
            if [[ $1 == demo ]]; then kledger demo; fi
        }}
    """
    follow(README, shell, prelude)


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+\.md)", README.read_text()))
    assert linked == {str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md")}


def test_the_demos_suggestions_work_as_printed(demo, shell):
    suggested = demo[1].partition("Try next\n")[2]
    printed = shell("kledger demo >/dev/null\n" + suggested)
    for answer in (
        r"Fastest.* 13.5 µs · triton_4_warps",
        r"1 +triton_8_warps +3 ",
        r"triton_8_warps set the record",
        r"<html",
    ):
        assert re.search(answer, printed)


def line_for_the_path(told):
    return re.search(r"put kledger on your path\n(.*)\n\nTry next", told)[1]


def test_the_demo_first_says_how_to_put_its_program_on_the_path(demo):
    script = f'{line_for_the_path(demo[1])}; echo "$PATH"'
    path = subprocess.check_output(["bash", "-c", script], text=True).strip()
    assert path == f"{demo[0]}/my env/bin:{os.environ['PATH']}"


def test_the_demo_of_a_module_defines_kledger_only_where_there_is_none(demo, kledger, monkeypatch):
    shutil.copytree(demo[0] / "kledger-demo", "kledger-demo")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(Path.cwd()))
        patch.setattr("ledger.cli.demo._tell_of_a_forgery", lambda: None)  # it only takes time
        without = kledger("demo").out
        Path("kledger").touch(0o755)
        assert "on your path" not in kledger("demo").out
    script = f"{line_for_the_path(without)}; cd '{ROOT}'; kledger --version"
    assert "version" in subprocess.check_output(["bash", "-c", script], text=True)
