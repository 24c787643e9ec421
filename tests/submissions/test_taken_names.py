"""A submission cannot give a second meaning to a name by which other sources' rows are read."""

import pytest

from ledger import BadInput, Ledger
from ledger.manifests.kinds import make_manifest, parse_manifest
from tests.ingest.test_leaderboard import DETAIL, KERNEL, listed
from tests.ingest.test_mlperf import HELD
from tests.submissions.test_submission_guards import refused, responses
from tests.support import ORIGIN, run_document, write_lines
from tests.support.benchmarks import mlperf_row, saved
from tests.support.submissions import submit

MODEL, WORKLOAD = HELD[:2]
OFFLINE = WORKLOAD["metadata"]["title"]


def submitted(book, manifest, out="mine.json"):
    """A submission whose one run needs this manifest. The author had no copy of the ledger."""
    run = run_document(5, workloadDigest=manifest.digest)
    submit(book.view().status().id, write_lines(f"{out}l", [manifest.document, run]), out)
    return out


def variant(document, name, title, **spec):
    return make_manifest(document["kind"], name, document["spec"] | spec, title=title)


@pytest.mark.parametrize(
    ("manifest", "taken"),
    [
        (variant(MODEL, "mine", "Llama", model="Mine"), "Llama"),
        (variant(MODEL, "mlperf-llama2-70b", "Mine", model="Mine"), "mlperf-llama2-70b"),
        (variant(WORKLOAD, "mine", OFFLINE, loadGeneration="open_loop"), OFFLINE),
    ],
    ids=["a model's title", "a model's name", "a workload's title"],
)
def test_a_serving_model_or_workload_keeps_its_name(book, manifest, taken):
    book.ingest(write_lines("held.jsonl", HELD))
    refused(book, submitted(book, manifest), f"a new definition of '{taken}'")


def test_serving_results_under_names_of_their_own_are_accepted(book):
    book.ingest(write_lines("held.jsonl", HELD))
    submit(book.view().status().id, saved("summary.json", [mlperf_row()]))
    assert book.ingest("mine.json").new == 1


def registered(ledger):
    """The last manifest of each kind."""
    entries = ledger.view().log(type="manifest-registered")
    return {entry.body["manifest"]["kind"]: entry.body["manifest"] for entry in entries}


@pytest.fixture
def namesake(book):
    """The operation and suite of another problem, with the name of one that the ledger holds."""
    book.ingest(responses("theirs.json", DETAIL))
    held = registered(book)
    held["OperationSpec"]["spec"]["inputs"][0]["name"] = "other"
    operation = parse_manifest(held["OperationSpec"])
    held["WorkloadSuite"]["spec"]["operationSpecDigest"] = operation.digest
    return operation, parse_manifest(held["WorkloadSuite"])


@pytest.mark.parametrize("step", [1, -1], ids=["operation first", "suite first"])
def test_a_boards_problem_cannot_be_redefined_in_two_halves(book, namesake, step):
    first, second = namesake[::step]
    assert book.ingest(submitted(book, first, "first.json")).new == 1
    refused(book, submitted(book, second), f"a new definition of '{KERNEL}'")
    assert book.ingest(responses("list.json", listed())).new == 1


@pytest.mark.parametrize("step", [1, -1], ids=["operation first", "suite first"])
def test_nor_by_two_submissions_that_are_ingested_together(book, namesake, step):
    halves = [submitted(book, half, f"{n}.json") for n, half in enumerate(namesake[::step])]
    with pytest.raises(BadInput, match=f"a new definition of '{KERNEL}'"):
        book.ingest(halves)
    assert book.ingest(responses("list.json", listed())).new == 1


def test_nor_can_a_problem_that_comes_in_the_same_ingest_gain_a_second_suite(book):
    theirs = responses("theirs.json", DETAIL)
    with Ledger.create("copy", origin=ORIGIN) as copy:
        copy.ingest(theirs)
        suite = registered(copy)["WorkloadSuite"]
    suite["spec"]["cases"].pop()
    with pytest.raises(BadInput, match=f"a new definition of '{KERNEL}'"):
        book.ingest([theirs, submitted(book, parse_manifest(suite))])


@pytest.mark.parametrize("kind", ["board", "serving"])
def test_the_same_definition_in_another_file_of_the_ingest_is_no_second_one(book, kind):
    if kind == "board":
        files = [responses("problem.json", DETAIL), responses("rows.json", listed())]
    else:
        files = [write_lines("problem.jsonl", HELD), saved("rows.json", [mlperf_row()])]
    submit(book.view().status().id, files)
    assert book.ingest([files[0], "mine.json"]).new == 1
