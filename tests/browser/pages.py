"""The pages that are checked in the browser, and the ledger that they show."""

from ledger import Ledger
from tests.support import write_lines
from tests.support.story import write_story

# Each page's path, with the status that it answers. Names in braces come from `write_ledger`.
PAGES = {
    "/": 200,
    "/?q=triton": 200,
    "/?q=tritn+fp8&license=mit": 200,
    "/runs/{run}": 200,
    "/runs/{run}/history": 200,
    "/groups/{group}": 200,
    "/groups/{scored}?by=sol_score&observed_before=2030-01-01&trust=typed=false": 200,
    "/best": 200,
    "/best?q=rmsnorm+rows%3D1000": 200,
    "/operations/rmsnorm_w2048_bf16": 200,
    "/standings": 200,
    "/standings?source=local": 200,
    "/entrants/triton_8_warps": 200,
    "/entrants/triton": 404,
    "/gpus/H100": 200,
    "/records": 200,
    "/compare?run={run}&run={retracted}": 200,
    "/log": 200,
    "/log/{erased}": 200,
    "/log/99999": 404,
    "/disputes?GPU=h100": 200,
    "/governance": 200,
    "/keys": 200,
    "/records?as_of=2001-01-01": 400,
}


def write_ledger(folder):
    story = write_story(folder / "ledger", folder)
    with Ledger(story.location) as book:
        scored = book.view().show("submission/21578")
        book.ingest(write_lines(folder / "rivals.jsonl", _rivals_of(scored)))
        group = book.view().show(story.run).group
    return story._asdict() | {"group": group, "scored": scored.group}


def _rivals_of(run):
    """A later run that is faster, and one that failed."""
    parts = {name: value for name, value in run.manifest["spec"].items() if name.endswith("Digest")}
    common = parts | {
        "implementationDigest": "sha256:" + "f" * 64,
        "observedAt": "2026-08-12T00:00:00Z",
    }
    faster = {
        "status": "passed",
        "timing": {"primaryStatistic": "mean", "latencyNs": {"mean": 50_000}},
    }
    return [
        run.manifest | {"metadata": {"name": "rival"}, "spec": common | outcome}
        for outcome in (faster, {"status": "compile_error"})
    ]
