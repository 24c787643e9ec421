"""What a sync refuses, and what it and `show` say."""

import re
from pathlib import Path

import pytest

import ledger.sources
from ledger import Key
from tests.support import DATA, TRACES, runs
from tests.support.sources import TABLE, table, write_config


def serve_unframed(services, body):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body)
        request.close_connection = True
        return True

    services.before = answer


def test_a_row_that_may_be_cut_short_is_not_taken(book, services, sync):
    write_config(services.file_source(skip_invalid=True))
    whole = b"date,kernel,by,n,us\n2026-01-01,sub,a,8,1234\n2026-01-01,sub,b,8,5678\n"
    serve_unframed(services, whole)
    sync()
    serve_unframed(services, whole[:-4])
    [source] = book.sync().sources
    assert (source.exit_code, "its last line may be cut off" in source.error) == (4, True)
    assert sorted(run.value for run in runs(book)) == [1_234_000, 5_678_000]


def test_json_shows_its_own_end(services, sync):
    serve_unframed(services, (TRACES / "h200-pass-1.jsonl").read_bytes().splitlines()[0])
    write_config(services.file_source(declare={}))
    assert len(sync().new) == 1


def test_a_run_is_unlisted_only_by_the_source_that_dropped_it(book, services, kledger):
    services.files = dict.fromkeys(("one.csv", "two.csv"), table(("a", 1), ("b", 2)))
    declare = {"mapping": TABLE, "source": "origin"}
    write_config(*(services.file_source(name, declare=declare) for name in ("one", "two")))
    book.sync()
    services.files["two.csv"] = table(("a", 1))
    [run] = book.sync().sources[1].vanished
    out = " ".join(kledger("show", run.digest).out.split())
    assert "Unlisted: two had stopped listing" in out
    assert "one still lists it" in out
    services.files["one.csv"] = table(("a", 1))
    book.sync()
    assert [each.still_listed_by for each in book.view().show(run.digest).unlisted] == [[], []]


def test_a_trace_with_no_solution_says_so_in_the_words_of_each_command(services, sync, kledger):
    services.files = {
        "lab.csv": (TRACES / "h100-card-a-pass-1.jsonl").read_bytes().splitlines()[0],
        "def.json": (DATA / "rmsnorm/definition.json").read_bytes(),
    }
    write_config(services.file_source(declare={}, definitions=[f"{services.url}/def.json"]))
    source = sync()
    assert "only its name is known; give it with `solutions`" in " ".join(source.notices)
    out = " ".join(kledger("show", source.new[0].digest).out.split())
    assert "provisional, since its solution's code was not found" in out


def test_the_suggested_mapping_fits_the_configuration(book, services, sync):
    services.files["lab.csv"] = table(("a", 1))
    source = services.file_source()
    del source["declare"]
    write_config(source)
    advice, _, mapping = book.sync().sources[0].error.partition("\n\n")
    assert "--" not in advice
    with Path("sync.toml").open("a") as file:
        file.write(mapping.rpartition("\nNothing was appended")[0])
    assert "the mapping names the column" in book.sync().sources[0].error


def test_every_option_that_a_reader_names_has_its_key():
    from ledger.jobs.sync.config_terms import in_config_terms

    for path in Path(ledger.sources.__file__).parent.rglob("*.py"):
        assert not re.findall(r"(?<![\w-])--[a-z][a-z-]+", in_config_terms(path.read_text())), path
    said = in_config_terms("add --constant operation=BOARD, or --gpu NAME")
    assert said == 'add `declare.mapping.constants.operation = "BOARD"`, or `declare.gpu = "NAME"`'


@pytest.mark.usefixtures("book")
def test_an_author_is_not_told_to_submit_a_submission(kledger):
    Key().save("author.key")
    kledger("--key", "author.key", "submit", TRACES / "h200-pass-1.jsonl", "--out", "mine.json")
    said = kledger("--key", "author.key", "ingest", "mine.json", code=3).err
    assert ("a maintainer must ingest it" in said, "kledger submit" in said) == (True, False)
