"""The configuration is only read here. Nothing is fetched."""

from pathlib import Path

import httpx
import pytest

from ledger import BadInput
from ledger.base.errors import Unavailable
from ledger.jobs.sync.config import read_config
from ledger.remote.source_host import SourceHost
from tests.support.sources import write_config

LAB = {"name": "lab", "kind": "url", "url": "http://127.0.0.1/lab.csv"}


def refusal():
    with pytest.raises(BadInput) as raised:
        read_config(Path("sync.toml"))
    return str(raised.value)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kind": "ftp"}, "kind: expected one of url, gpumode, sol-execbench, found 'ftp'"),
        ({"kind": "gpumode"}, "boards: this field is required"),
        ({"kind": "gpumode", "boards": {"t": ["a' OR '1"]}}, "boards.t[0]: "),
        ({"public": "yes"}, "public: input should be a valid boolean"),
        ({"licence": ""}, "licence: "),
        ({"max_seconds": 0}, "max_seconds: "),
        ({"url": "http://lab.invalid/a.csv"}, "url: plain http is only for this machine"),
        ({"url": "http://127.0.0.1.invalid/a.csv"}, "url: plain http is only for this machine"),
        ({"url": "file:///etc/passwd"}, "url: this is not an https:// URL"),
        ({"url": "https://me:SECRET_1a@lab.invalid/"}, "url: URLs are published"),
        ({"token": "SECRET_1a"}, "token: unknown field"),
        ({"token_env": "SECRET_1a"}, "token_env: expected the name of an environment variable"),
        ({"token_env": "KLEDGER_KEY"}, "token_env: the ledger's own variables are never sent"),
        ({"declare": {"clock": "locked"}}, "declare: 'clock' is not a declaration"),
        ({"declare": {"clocks": "fast"}}, "declare: clocks: "),
        ({"declare": {"timezone": "Mars"}}, "declare: "),
    ],
)
def test_a_fault_is_named_with_its_key(changes, cause):
    write_config(LAB | changes)
    assert refusal().startswith(f"sync.toml: source 1 ('lab'): {cause}")
    assert "SECRET" not in refusal()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected one or more tables"),
        ("[source]\nname = 'a'", "under a line [[source]]"),
        ("[[sources]]", "sources: unknown key"),
        ("[[source]]\nname = lab", "line 2"),
    ],
)
def test_a_file_that_lists_no_sources(text, cause):
    Path("sync.toml").write_text(text)
    assert cause in refusal()


def test_names_are_unique():
    write_config(LAB, LAB)
    assert "source 2 ('lab'): name: an earlier source has the same name" in refusal()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_may_be_saved_on_windows(encoding):
    write_config(LAB)
    text = Path("sync.toml").read_text().replace("The lab", "Müller")
    Path("sync.toml").write_text(text, encoding, newline="\r\n")
    assert read_config(Path("sync.toml"))[0].credit == "Müller"


@pytest.mark.parametrize(
    ("old", "new"),
    [("https://127.0.0.1", "http://127.0.0.1"), ("http://127.0.0.1", "http://lab.invalid")],
)
def test_a_redirect_leads_to_plain_http_only_within_this_machine(old, new):
    with pytest.raises(Unavailable, match="not followed"):
        SourceHost(old, None, seconds=1, pause=0)._check_redirect(httpx.URL(old), httpx.URL(new))
