"""A run's record as a reader meets it: the headline, then sections of labelled facts."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger.base.canonical import Json, short
from ledger.base.units import direction, format_quantity
from ledger.manifests.identity import software_of, title_of
from ledger.manifests.tokens import as_written
from ledger.present import gpumode, witnesses, words
from projections.answers import Ingestion, RunDetail

Facts = list[tuple[str, str]]

_NOT_HERE = "Its manifest is not in this ledger; the run names it by digest."
_HELD = {
    "public": "held, public",
    "private": "held, private",
    "erased": "erased",
    "digest_only": "named by digest only",
}
_FILE_HELD = {
    "private": "private, so only someone with a copy can check this run against it",
    "erased": "erased",
    "digest_only": "named by digest only",
}
_PROVISIONAL = {  # by a word in the name of the parser
    "leaderboard": "a board gives no finishing time",
    "trace": "its solution's code was not found",
    "nvbench": "the file of its samples was not found",
    "mlperf": "only the names of its model and workload were known",
}
_HARNESS = ("name", "version", "repository", "commit")
_PROTOCOL = ("measurement", "correctness", "devicePolicy")


class Section(NamedTuple):
    title: str
    facts: Facts
    remark: str | None = None


def statistic(run: RunDetail) -> str:
    if not run.metric:
        return ""
    protocol = _spec(run, "protocol")
    geometric = protocol.get("comparability", {}).get("family") == "sol_execbench_leaderboard"
    aside = " (a geometric mean over the cases)" if geometric and run.statistic == "mean" else ""
    if gpumode.is_last_case_only(run):
        aside = " (the time of the suite's last case alone)"
    return f"{run.statistic} {words.spaced(run.metric)}{aside}"


def standing(run: RunDetail) -> list[str]:
    """The ledger's own rank, each source's claim beside it, and the gap to first place."""
    rank = f"Rank {run.rank} of {run.ranked} in this ledger" if run.rank else "Not ranked"
    said = {
        f"{i.stated.by} said {i.stated.rank}": 0 for i in run.ingests if i.stated and i.stated.rank
    }
    lines = ["; ".join([rank, *said])]
    if run.leader and run.leader.digest != run.digest:
        first = f"#1, {words.entrant(run.leader)} at {words.value(run.leader)}"
        first = words.flagged(first, run.leader)
        worse = "slower than" if run.unit == "ns" else "worse than"
        if run.gap is None:
            lines.append(f"First place: {first.removeprefix('#1, ')}")
        elif run.gap == 0:
            lines.append(f"Level with {first}")
        else:
            below = direction(run.unit or "") == -1
            lines.append(f"{abs(run.gap):.1%} {'below' if below else worse} {first}")
    return lines


def sections(run: RunDetail) -> list[Section]:
    spec = run.manifest["spec"]
    if run.kind == "serving":
        conditions = [
            *(_whole(run, part) for part in ("model", "configuration", "workload")),
            Section("Topology", list(words.leaves(spec["topology"]))),
            Section("Harness", list(words.leaves(spec["harness"]))),
        ]
    else:
        conditions = [_correctness(run), _workload(run), _protocol(run), _environment(run)]
    measured = list(_measurements(run))
    artifacts = [
        (a.role, " · ".join(filter(None, (short(a.digest), _HELD[a.held], a.uri))))
        for a in run.artifacts
    ]
    return [
        Section("Identity", list(_identity(run))),
        Section("Measurements", measured, None if measured else "Nothing was measured."),
        *conditions,
        Section("Artifacts", artifacts, None if artifacts else "No artifacts came with this run."),
    ]


def credits(run: RunDetail) -> list[str]:
    lines = []
    for source in {ingest.source.source: ingest.source for ingest in run.ingests}.values():
        name = None if source.name in (source.credit or "") else source.name
        lines.append(" · ".join(filter(None, (name, source.credit, source.licence, source.url))))
    return lines


def _identity(run: RunDetail) -> Iterator[tuple[str, str]]:
    implementation = run.manifests.get("implementation")
    if implementation:
        yield "implementation", title_of(implementation)
    elif run.kind == "kernel":
        yield "implementation", run.solution or _stated(run, "implementation")
    yield "project", run.project or "not known"
    if run.kind == "kernel":
        revision = _spec(run, "implementation").get("projectRevision")
        yield "revision", " ".join(revision.values()) if revision else _stated(run, "revision")
        yield "licence", run.license or "not stated"
    yield "operation", run.operation or _stated(run, "operation")
    yield "workload", run.workload or _stated(run, "workload")
    claims = [ingest.stated for ingest in run.ingests if ingest.stated]
    keys = [f"{c.comparison_key}… (as {c.by} states)" for c in claims if c.comparison_key]
    unknown = "not known until the workload's manifest is ingested"
    yield "comparison key", run.comparison_key or next(iter(keys), unknown)
    yield "group", short(run.group)
    yield "digest", run.digest
    yield "observed", run.observed_at
    for published in {f"{c.published[:10]} by {c.by}": 0 for c in claims if c.published}:
        yield "published", published
    if run.submitted_by:
        yield "submitted by", f"{run.submitted_by}, whose signature verifies"
    for ingest in run.ingests:
        yield "source", " · ".join(filter(None, (ingest.source.name, ingest.external_id)))
        origin = f", from {ingest.file_name or 'a file'} ({short(ingest.file or '')})"
        origin += f", {ingest.row}, read by {ingest.parser}"
        yield (
            "ingested",
            f"entry {ingest.entry}, by {words.who(ingest.signer)}{origin if ingest.file else ''}"
            + (
                f"; provisional, since {_why_provisional(run, ingest)}"
                if ingest.provisional
                else ""
            ),
        )
        if ingest.file_held:
            yield "its file", ingest.file_url or _FILE_HELD[ingest.file_held]
        if ingest.declared_url:
            yield "read with", ingest.declared_url
    yield "existed by", witnesses.existed_by(run.existed_by)
    yield from (("supersedes", short(digest)) for digest in run.supersedes)


def _measurements(run: RunDetail) -> Iterator[tuple[str, str]]:
    spec = run.manifest["spec"]
    timing = spec.get("timing", {})
    for name, value in timing.get("latencyNs", {}).items():
        each = value if isinstance(value, list) else [value]
        yield f"latency · {name}", " to ".join(format_quantity(v, "ns") for v in each)
    if "samples" in timing:
        yield "samples", str(timing["samples"])
    for item in spec.get("measurements", ()):
        yield (
            f"{item['metric']} · {item['statistic']}",
            format_quantity(item["value"], item["unit"]),
        )
    if run.bound_ns:
        yield "speed-of-light bound", format_quantity(run.bound_ns, "ns")
    if run.source_metrics:
        figures = ", ".join(f"{name} {words.plain(v)}" for name, v in run.source_metrics.items())
        yield "the source's figures", figures


def _correctness(run: RunDetail) -> Section:
    errors = run.manifest["spec"].get("correctness", {})
    remark = (
        None
        if errors
        else f"Marked {words.spaced(run.status)} by the source, with no errors given."
    )
    return Section("Correctness", [("status", run.status), *words.leaves(errors)], remark)


def _workload(run: RunDetail) -> Section:
    spec = _spec(run, "workload")
    if not spec:
        stated = [(name, _stated(run, name)) for name in ("comparator", "description")]
        return Section("Workload", [fact for fact in stated if fact[1] != "not known"], _NOT_HERE)
    axes = {as_written(name): size for name, size in spec.get("axes", {}).items()}
    facts = [("axes", words.plain(axes))] if axes else []
    for name, tensor in spec.get("tensors", {}).items():
        facts.append((name, f"{tensor['dtype']} [{words.plain(tensor['shape'])}]"))
    for name, scalar in run.scalars.items():
        value = "" if scalar.value is None else f" = {words.plain(scalar.value)}"
        facts.append((name, f"{scalar.dtype} scalar{value}"))
    facts += words.leaves(spec["correctness"])
    if cases := [case["axes"] for case in spec.get("cases", ())]:
        facts.append(("cases", str(len(cases))))
        for axis in {axis: None for case in cases for axis in case}:
            values = [case.get(axis, "–") for case in cases]
            facts.append((axis, words.plain(values if len(set(values)) > 1 else values[0])))
    return Section("Workload", facts)


def _protocol(run: RunDetail) -> Section:
    if not (spec := _spec(run, "protocol")):
        return Section("Protocol", [], _NOT_HERE)
    comparability = spec.get("comparability", {})
    facts = [
        ("harness", " ".join(spec["harness"][f] for f in _HARNESS if f in spec["harness"])),
        *words.leaves({part: spec.get(part, {}) for part in _PROTOCOL}),
        *([("comparability family", comparability["family"])] if comparability else []),
        ("digest", run.manifest["spec"]["protocolDigest"]),
    ]
    notes = comparability.get("notes"), gpumode.TIMER if gpumode.is_gpumode(run) else None
    return Section("Protocol", facts, " ".join(filter(None, notes)) or None)


def _environment(run: RunDetail) -> Section:
    if not (spec := _spec(run, "environment")):
        return Section("Environment", [], _NOT_HERE)
    hardware = dict(spec["hardware"])
    gpu = f"{hardware.pop('product')} ({hardware.pop('architecture')})".removesuffix(" (unknown)")
    rest = {name: item for name, item in spec.items() if name not in ("hardware", "software")}
    libraries = [(words.label(n), v) for n, v in software_of(run.manifests["environment"]).items()]
    return Section("Environment", [("gpu", gpu), *words.leaves(hardware | rest), *libraries])


def _whole(run: RunDetail, part: str) -> Section:
    spec = _spec(run, part)
    return Section(part.capitalize(), list(words.leaves(spec)), None if spec else _NOT_HERE)


def _why_provisional(run: RunDetail, ingest: Ingestion) -> str:
    if gpumode.is_gpumode(run):
        return gpumode.PROVISIONAL
    reasons = (why for word, why in _PROVISIONAL.items() if word in (ingest.parser or ""))
    return next(reasons, "its file says that a fuller report may follow")


def _stated(run: RunDetail, name: str) -> str:
    for ingest in run.ingests:
        if ingest.stated and name in ingest.stated.details:
            return f"{ingest.stated.details[name]} (as {ingest.stated.by} states)"
    return "not known"


def _spec(run: RunDetail, part: str) -> Json:
    """Empty also where the digest turns out to name a manifest of another kind."""
    manifest = run.manifests.get(part)
    kind = manifest["kind"].lower() if manifest else ""
    fits = part in kind and (run.kind == "serving" or "serving" not in kind)
    return manifest["spec"] if manifest and fits else {}
