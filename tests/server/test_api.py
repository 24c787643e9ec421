import os
import re
import time
from pathlib import Path

import httpx
import pytest

from ledger import Key, Ledger, NotAllowed, Outbox, VerificationFailed
from ledger.remote import http
from ledger.server.allowance import Allowance, TooMany, network_of
from tests.support import TRACES, granted, lines_of, run_document, run_of, runs, write_lines
from tests.support.commands import serving

pytestmark = pytest.mark.xdist_group("api")


@pytest.fixture(scope="module")
def web(story):
    with serving(story.location, "--read-only") as url, httpx.Client(base_url=url) as client:
        yield client


def signed(book, run, key=None):
    """The body of a request that attests."""
    Outbox("event.json", key=key or Key(), ledger=book).attest(run, "reproduced", "Same")
    [event] = lines_of("event.json")
    Path("event.json").unlink()
    return {"events": [event], "blobs": event.pop("blobs")}


def test_the_api_gives_what_the_command_line_does(web, story, kledger):
    for route, command in (
        ("status", ["status"]),
        ("policy", ["policy"]),
        (f"runs/{story.run}", ["show", story.run]),
        (f"runs/{story.run}/history", ["history", story.run]),
        (f"runs/{story.run}/citation", ["cite", story.run]),
        ("runs/submission/21578", ["show", "submission/21578"]),
        ("runs", ["runs"]),
        ("keys", ["key", "list"]),
        ("records", ["records"]),
        ("standings?source=sol-execbench", ["standings", "--source", "sol-execbench"]),
    ):
        answer = web.get(httpx.URL(f"/api/v1/{route}").copy_add_param("as_of", 45)).json()
        answer = answer if isinstance(answer, list) else answer.get("items", answer)
        assert answer == kledger.json(*command, "--as-of", 45, "--ledger", story.location)


def test_every_documented_route_answers(web, story):
    group = web.get(f"/api/v1/runs/{story.run}").json()["group"]
    values = {"run": story.run, "group": group, "index": 3, "path": f"0/000.p/{story.size}"}
    values["point"] = 45
    blob = web.get(f"/api/v1/log/{story.note}").json()["body"]["text"]["digest"]
    paths = web.get("/api/v1/openapi.json").json()["paths"]
    assert "post" in paths.pop("/api/v1/events")
    for path in paths:
        query = {"run": [story.run, story.retracted]} if "compare" in path else {"since": 45}
        query |= {"source": "sol-execbench"} if "standings" in path else {}
        assert (
            web.get(
                path.format(**values, shard=blob[7:9], name=blob[7:], file="index"), params=query
            ).status_code
            == 200
        ), path


def test_every_link_of_every_page_leads_somewhere_and_keeps_its_point(web, story):
    seen, waiting = set(), ["/", "/?as_of=48"]
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        page = web.get(path, follow_redirects=True)
        assert page.status_code == 200, path
        assert "default-src 'none'" in page.headers["content-security-policy"]
        if "html" in page.headers["content-type"]:
            assert "<b>same" not in page.text
            assert ("You are viewing the ledger as of tree size 48" in page.text) == (
                "as_of" in path
            )
            links = [
                link.replace("&amp;", "&")
                for link in re.findall(r'(?:href|src)="(/[^"#]*)', page.text)
            ]
            waiting += [link for link in links if not re.search(r"as_of=(?!48\b)", link)]
    assert len(seen) > 200


def test_a_run_page_has_its_banners_credit_and_badge(web, story):
    assert (
        "Retracted on the word of maintainer: It does not repeat"
        in web.get(f"/runs/{story.retracted}").text
    )
    assert (
        "as recorded by KernelIndex"
        in web.get("/runs/submission/21578", follow_redirects=True).text
    )
    assert ">retracted<" in web.get(f"/runs/{story.retracted}/badge.svg").text
    assert ">verified<" in web.get(f"/runs/{story.run}/badge.svg").text


def test_a_run_page_links_its_file_only_if_that_is_public(web, story):
    link = re.compile(r'href="(/blobs/[^"]+)" download="[^"]+">The file that it cites')
    [path] = link.findall(web.get(f"/runs/{story.run}").text)
    assert b'"latency_ms"' in web.get(path).content
    assert not link.search(web.get("/runs/submission/21578", follow_redirects=True).text)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("runs/ffffffff", 404),
        ("nothing", 404),
        ("log/99999", 404),
        ("log/" + "9" * 30, 400),
        ("runs?level=best", 400),
        ("runs?cursor=1", 400),
        ("runs?limit=0", 400),
        ("status?as_of=never", 400),
        ("tile/0/005", 404),
    ],
)
def test_errors_are_rfc_9457_problems(web, path, status):
    answer = web.get(f"/api/v1/{path}")
    assert (answer.status_code, answer.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert answer.json()["status"] == status
    assert answer.json()["detail"]


@pytest.mark.parametrize("words", ['"', "' OR 1=1 --", "NEAR(a b)", "\0", "<script>", "*"])
def test_search_words_are_only_words(web, words):
    assert web.get("/api/v1/runs", params={"q": words}).json()["items"] == []
    assert "<script>" not in web.get("/", params={"q": words}).text


def test_private_and_erased_blobs_are_never_served(web, story):
    for index, field in ((story.erased, "text"), (4, "blob")):
        digest = web.get(f"/api/v1/log/{index}").json()["body"][field]["digest"]
        assert web.get(f"/blobs/{digest[7:9]}/{digest[7:]}").status_code == 404


def test_paging_is_stable_under_appends_and_etags_follow_the_content(measured):
    with serving(".kledger") as url, httpx.Client(base_url=f"{url}/api/v1") as api:
        for value, (route, field) in enumerate(
            (("runs", "digest"), ("log", "index"), ("records?history=1", "run")), 1
        ):
            whole, paged, cursor = api.get(httpx.URL(route).copy_add_param("limit", 500)), [], ""
            assert (
                api.get(whole.url, headers={"If-None-Match": whole.headers["etag"]}).status_code
                == 304
            )
            while cursor is not None:
                page = api.get(whole.url.copy_merge_params({"limit": 7, "cursor": cursor})).json()
                paged, cursor = paged + page["items"], page["next"]
                measured.ingest(write_lines("new.json", [run_document(len(paged), workload=value)]))
            assert [item[field] for item in paged] == [
                item[field] for item in whole.json()["items"]
            ]
            assert (
                api.get(whole.url, headers={"If-None-Match": whole.headers["etag"]}).status_code
                == 200
            )


def test_the_same_commands_work_through_a_server(book):
    with serving(".kledger") as url, Ledger(url) as remote:
        assert remote.ingest(TRACES / "h100-card-a-pass-1.jsonl").new == 20
        with granted(remote, "runner", "a") as runner:
            assert runner.rerun(TRACES / "h100-card-a-pass-2.jsonl").appended == 20
            with pytest.raises(NotAllowed, match="needs the role maintainer"):
                runner.retract(run_of(book, "torch_eager"), "Mine now")
        remote.attest(run_of(book, "torch_eager"), "reproduced", "Same")
        assert runs(remote) == runs(book)
        assert remote.audit().size == book.audit().size


def test_a_lost_answer_is_retried_and_a_false_receipt_refused(measured, monkeypatch):
    run, send, answers = run_of(measured, "torch_eager"), httpx.Client.send, []

    def unreliable(client, request, **options):
        response = send(client, request, **options)
        if request.method == "GET":
            return response
        answers.append(response.read())
        if len(answers) == 1:
            raise httpx.ReadError("lost")
        moved = re.sub(rb'"index":\d+', b'"index":3', answers[-1])
        return httpx.Response(200, content=iter([answers[-1] if len(answers) == 2 else moved]))

    monkeypatch.setattr(http, "_PAUSES", (0,))
    monkeypatch.setattr(httpx.Client, "send", unreliable)
    with serving(".kledger") as url, Ledger(url) as remote:
        assert remote.attest(run, "reproduced", "Once").receipts[0].outcome == "known"
        assert len(measured.view().show(run).attestations) == 1
        with pytest.raises(VerificationFailed, match="receipt does not prove"):
            remote.attest(run, "reproduced", "Twice")


def test_ungranted_writers_are_limited_by_key_run_and_address(measured):
    first, second, third = (run.digest for run in runs(measured)[:3])
    with serving(".kledger", "--limit", 3, "--proxy", "127.0.0.1") as url:

        def post(body, address):
            return httpx.post(
                f"{url}/api/v1/events", json=body, headers={"X-Forwarded-For": address}
            )

        def limited(body, address):
            answer = post(body, address)
            assert answer.status_code == 200 or int(answer.headers["Retry-After"]) > 3000
            return answer.status_code == 429 and answer.json()["detail"].split()[1]

        once = signed(measured, first, key := Key())
        assert [
            limited(body, "192.0.2.1") for body in (once, once, signed(measured, second, key))
        ] == [False, False, "key"]
        assert [limited(signed(measured, first), f"192.0.2.{n}") for n in (2, 3, 4)] == [
            False,
            False,
            "run",
        ]
        assert [limited(signed(measured, run), "192.0.2.1") for run in (second, third, third)] == [
            False,
            False,
            "address",
        ]
        assert not limited(signed(measured, first, measured.key), "192.0.2.1")


def test_an_allowance_comes_back_and_an_ipv6_network_is_one_address():
    now = [0]
    allowance, payers = Allowance(1, lambda: now[0]), [("address", network_of("2001:db8::1"))]
    allowance.spend(payers)
    now[0] = 3599
    with pytest.raises(TooMany, match="in 1 seconds"):
        allowance.spend([("address", network_of("2001:db8::2"))])
    now[0] = 3600
    allowance.spend(payers)


def test_bad_requests_append_nothing(measured):
    size, good = measured.view().size, signed(measured, run_of(measured, "torch_eager"))
    forged = {**good, "events": [good["events"][0] | {"signatures": [{"sig": "A" * 86 + "=="}]}]}
    with (
        serving(".kledger") as url,
        httpx.Client(base_url=url, headers={"Content-Type": "application/json"}) as api,
    ):
        for body in (
            forged,
            {**good, "blobs": {}},
            {**good, "blobs": dict.fromkeys(good["blobs"], "AAAA")},
            [],
            {"events": [{}]},
        ):
            assert api.post("/api/v1/events", json=body).status_code == 400
        assert (
            api.post(
                "/api/v1/events", json=good, headers={"Content-Type": "text/plain"}
            ).status_code
            == 415
        )
        assert api.post("/api/v1/events", content=iter([bytes(1 << 20)] * 33)).status_code == 413
    assert measured.view().size == size


def test_a_server_without_the_log_key_is_a_mirror(measured):
    run = run_of(measured, "torch_eager")
    with serving(".kledger", env=os.environ | {"KLEDGER_HOME": "elsewhere"}) as url:
        assert httpx.get(f"{url}/health").json()["writable"] is False
        assert "read-only mirror" in httpx.get(f"{url}/runs/{run}").text
        assert httpx.post(f"{url}/api/v1/events", json=signed(measured, run)).status_code == 403


def test_an_idle_mirror_follows_its_source(measured):
    measured.publish("site")
    with serving("site") as url:
        measured.retract(run_of(measured, "torch_eager"), "Wrong")
        size = measured.publish("site").size
        for _ in range(300):
            if httpx.get(f"{url}/health").json()["size"] == size:
                break
            time.sleep(0.1)
        assert httpx.get(f"{url}/api/v1/runs?status=retracted").json()["items"]
