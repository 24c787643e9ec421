"""A deployment as docs/server.md describes it, used from a browser of another make."""

import json
import os
import shlex

from ledger import Ledger
from tests.browser.firefox import ENTER, TAB, firefox
from tests.support import ORIGIN, TRACES, run_of
from tests.support.commands import serving, spawn
from tests.support.tls_proxy import tls_proxy

NEWS = "document.getElementById('signing-news').textContent"


def test_firefox_signs_through_a_tls_proxy_on_postgresql(cluster, tmp_path):
    database = cluster.database("firefox")
    with Ledger.create(database, origin=ORIGIN) as book:
        book.ingest(TRACES / "h100-card-a-pass-1.jsonl")
        run, size = run_of(book, "torch_fused"), book.view().size
        with (
            serving(database, "--proxy", "127.0.0.1") as upstream,
            tls_proxy(tmp_path / "proxy", upstream) as (url, certificate),
        ):
            with firefox(tmp_path / "profile") as tab:
                tab.goto(f"{url}/runs/{run}")
                tab.focus("#signing-forms summary")
                tab.type(f"{ENTER}{TAB}{TAB}Größe 😀{ENTER}two{TAB}12,5{ENTER}")
                tab.wait_for("document.getElementById('attest-measured-error').textContent")
                tab.wait_for("document.activeElement.select(), true")
                tab.type(f"0.5ms{ENTER}")
                assert tab.wait_for(NEWS) == f"Your note was added as entry {size}."
                assert tab.wait_for("document.getElementById('attest-note').value === ''")

                tab.focus(".withdrawal button")  # so the key has outlasted the reload
                tab.type(f"{ENTER}Wrong build{TAB}{ENTER}")
                tab.wait_for(f"{NEWS}.includes('withdrawal was added')")

                tab.goto(f"{url}/keys")
                command = shlex.split(tab.wait_for("document.getElementById('audit').textContent"))
            assert command[:4] == ["kledger", "audit", "--ledger", url]
            stranger = os.environ | {"KLEDGER_HOME": "stranger", "SSL_CERT_FILE": str(certificate)}
            report, errors = spawn(*command[1:], "--json", env=stranger).communicate()
            assert json.loads(report).get("checked") == size + 2, errors

        note = book.view().entry(size)
        assert note.text == {"note": "Größe 😀\ntwo"}
        assert note.body["measured"] == {"value": 500_000, "unit": "ns"}
        [closing] = note.closings
        assert (closing.reason, closing.signer) == ("Wrong build", note.signer)
