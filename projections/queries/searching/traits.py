"""Criteria for what a run is about, which words and filters share."""

import re
from collections.abc import Iterator

import orjson

from ledger.manifests.gpus import names_gpu
from ledger.manifests.tokens import distinct_token
from projections.model import subjects
from projections.model.view import View
from projections.queries.searching import vocabulary
from projections.queries.searching.finder import Finder
from projections.queries.searching.phrases import Phrases, phrase
from projections.queries.searching.term import Criterion, column_among, either
from projections.tables.columns import Ingest
from projections.tables.lists import AMONG, json_list


def in_names(view: View, phrases: Phrases) -> Criterion:
    """In a name of the run, of a manifest that it names, or of its source."""
    text = Criterion(
        lambda row: phrases.match(_names(view, row)), lambda finder: finder.text(phrases)
    )
    sources = {slug for slug, name in view.source_names.items() if phrases.match([name])}
    return either(column_among("source", sources), text) if sources else text


def _names(view: View, row: Ingest) -> Iterator[str | None]:
    yield from (row.title, row.project, row.solution, row.benchmark)
    yield from (row.source, row.external_id, row.gpu)
    workload = view.registration(row.workload)
    operation = workload.operation if workload else None
    for digest in (row.environment, row.workload, operation, row.model, row.implementation):
        if manifest := view.registration(digest):
            yield from (manifest.title, manifest.names, manifest.gpu, manifest.family)


def _problem_names(view: View, row: Ingest) -> list[str]:
    """Tables and boards often state a dtype or a size only in these."""
    manifests = (view.registration(row.workload), subjects.operation(view, row))
    return [row.benchmark or "", *(each.title for each in manifests if each)]


def gpu(view: View, words: str) -> Criterion:
    products = [product for product in subjects.gpus(view) if names_gpu(words, product)]
    return Criterion(lambda row: view.gpu(row) in products, lambda finder: _on(finder, products))


def architecture(view: View, name: str) -> Criterion:
    def holds(row: Ingest) -> bool:
        environment = view.registration(row.environment)
        stated = environment.architecture if environment else None
        return name in vocabulary.architectures_of(view.gpu(row) or "", stated)

    def find(finder: Finder) -> set[int]:
        sql = "SELECT DISTINCT gpu, architecture FROM manifests WHERE gpu IS NOT NULL"
        known = [*view.query(sql), *((product, None) for product in subjects.gpus(view))]
        return _on(
            finder, [each[0] for each in known if name in vocabulary.architectures_of(*each)]
        )

    return Criterion(holds, find)


def _on(finder: Finder, products: list[str]) -> set[int]:
    return finder.named(["gpu"], products) | finder.of_manifests(
        f"gpu {AMONG}", json_list(products)
    )


def dtype(view: View, name: str) -> Criterion:
    """Of any tensor. Names count too, because a 4-bit GEMM declares its packed bytes as int8."""
    phrases = Phrases(whole=vocabulary.DTYPES.get(name, (phrase(name),)))

    def holds(row: Ingest) -> bool:
        return phrases.match(subjects.dtypes(view, row)) or phrases.match(_problem_names(view, row))

    return Criterion(holds, lambda finder: finder.text(phrases))


def axis(view: View, name: str, size: int, *, shortened: bool) -> Criterion:
    """Where the workload has no such axis, or is not known, its name may still say `M=128`.

    There a `shortened` name may be the end of a longer one: `len=8` is in `seq_len=8`.
    """
    stored = distinct_token(name)
    start = r"(?<![^\W_])" if shortened else r"(?<!\w)"
    written = re.compile(rf"{start}{re.escape(name)}={size}(?!\w|\.[0-9])", re.IGNORECASE)
    phrases = Phrases(whole=(phrase(f"{stored} {size}"), phrase(f"{name} {size}")))

    def holds(row: Ingest) -> bool:
        if stored in (axes := subjects.axes(view, row)):
            return axes[stored] == size
        return any(map(written.search, [row.title, *_problem_names(view, row)]))

    return Criterion(holds, lambda finder: finder.text(phrases))


def any_axis(view: View, size: int) -> Criterion:
    return Criterion(
        holds=lambda row: size in subjects.axes(view, row).values(),
        find=lambda finder: finder.in_manifests(f'axes: "{size}"'),
    )


def shape(view: View, sizes: list[int]) -> Criterion:
    """A tensor's shape, or a product's M×N×K.

    Tables give no tensors and keep no order of axes, so there any axes of these sizes will do.
    """
    written = "x".join(map(str, sizes))

    def holds(row: Ingest) -> bool:
        shapes, axes = subjects.shapes(view, row), subjects.axes(view, row)
        if written in shapes or [axes.get(name) for name in "mnk"] == sizes:
            return True
        workload = view.registration(row.workload)
        own_axes = orjson.loads(workload.axes or "{}") if workload and not shapes else {}
        return sorted(own_axes.values()) == sorted(sizes)

    def find(finder: Finder) -> set[int]:
        all_sizes = " AND ".join(f'"{size}"' for size in sizes)
        product = f' OR axes: "m {sizes[0]}"' if len(sizes) == len("mnk") else ""
        return finder.in_manifests(f'shapes: "{written}" OR axes: ({all_sizes}){product}')

    return Criterion(holds, find)


def of_implementation(view: View, column: str, name: str) -> Criterion:
    """Whole words of its `language` or `license`: `apache` is in Apache-2.0, `gpl` not in LGPL."""
    words = phrase(name)
    phrases = Phrases(whole=(words,))

    def holds(row: Ingest) -> bool:
        implementation = view.registration(row.implementation)
        return bool(implementation) and phrases.match([getattr(implementation, column)])

    return Criterion(holds, lambda finder: finder.in_manifests(f'{column}: "{words}"'))
