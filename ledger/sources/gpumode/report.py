"""The report that the bot and its command-line client show, as people save it.

    ## Ranked Benchmark:
    k: 7168; m: 1024; seed: 1111
     ⏱ 27.0 ± 0.05 µs
     ⚡ 26.6 µs 🐌 28.7 µs

A ranked submission's report has its tests, then `Benchmarks`, then `Ranked Benchmark`. A second
report, whose title says `(secret)`, may follow. Only the public ranked run counts.

Some harnesses print these times under their own keys: `benchmark.0.spec: k: 7168; m: 1024`.
"""

import re
from collections.abc import Iterable, Iterator

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.units import convert, unit_token
from ledger.sources.gpumode.cases import (
    FIELD,
    UNTIMED,
    CaseSpec,
    MeasuredCase,
    failure_of,
    not_a_spec,
    spec_of,
)
from ledger.sources.gpumode.harness_runs import (
    CHECK_FAILED,
    SECRET,
    TESTS,
    HarnessRun,
    RunMaker,
    may_be_text,
)
from ledger.sources.gpumode.prefixes import without_prefix
from ledger.sources.items import Invalid, Located, Skipped
from ledger.sources.reading import Reading, Unrecognised
from ledger.sources.values import clip, duration

PARSER = "gpumode-report/1"
SIGN = re.compile(
    r"(?:⏱|\\u23f1)\S{0,6} *[0-9.]{1,30} *(?:±|\\u00b1|[nmuµμ]s)|❌ \w+: .{1,500} failed testing:"
)

_NUMBER = r"([0-9]{1,20}(?:\.[0-9]{1,25})?(?:e-[0-9]{1,2})?)"
_UNIT = r"([nmuµμ]?s)\b"
_MEAN = re.compile(rf" *{_NUMBER}(?: *(?:±|\+/?-) *{_NUMBER})? *{_UNIT}")
_RANGE = re.compile(rf"⚡ *{_NUMBER} *{_UNIT} *🐌 *{_NUMBER} *{_UNIT}")
_TITLE = re.compile(
    r"\b([A-Z][A-Z0-9]\w{0,38}) on (?:GitHub|Modal)( \(secret\))? *(?:[✅❌]|\*\*|$)"
)
_HEADING = re.compile(r"(Ranked Benchmark|Benchmarks)\W{0,9}")
_GPU = re.compile(r"GPU: `?([^`]{1,200})`?")
_FAILED = re.compile(r"❌ *(.+) failed testing:")
_TEST = re.compile(r"[✅❌] *\w+: ")
_SETTING = re.compile(r" *[^\W0-9][\w .-]*:[^:]+")  # one part of a spec
_SPEC_KEY = re.compile(r"^benchmark\.[0-9]+\.spec: *")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,20}m")
_MARKUP = " \t\n#>*`/-\"',[│"  # what Markdown, a comment or a terminal puts before a line
_BEFORE_RANKED = Skipped("cases of the benchmark run before a ranked run, which alone counts")


def is_report(reading: Reading) -> bool:
    return may_be_text(reading) and bool(SIGN.search(reading.file.head))


def read(reading: Reading) -> Iterator[Located]:
    if not SIGN.search(reading.file.head):
        raise Unrecognised("this is not a GPU MODE report: it has no line such as ⏱ 27.0 ± 0.05 µs")
    report = _ReportReader(RunMaker(reading, PARSER, "a report"))
    for place, line in _lines(reading.file.lines()):
        yield from report.read(place, line)
    yield from report.end_sections()


def _lines(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The client can print a report as one JSON string, with its line ends written `\\n`."""
    for number, line in enumerate(lines, 1):
        parts = _COLOURS.sub("", _ESCAPES.sub(_unescaped, line)).split("\\n")
        for part, text in enumerate(parts, 1):
            text = without_prefix(text)
            text = text.replace("\ufe0f", "").replace("\xa0", " ").lstrip(_MARKUP).rstrip(" \t\n│")
            if text:
                yield f"line {number}" + (f", part {part}" if len(parts) > 1 else ""), text


def _unescaped(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", errors="replace")


class _ReportReader:
    """Takes a line at a time. A section waits until it is known whether a ranked one follows."""

    def __init__(self, maker: RunMaker) -> None:
        self._maker = maker
        self._sections: list[HarnessRun] = []
        self._runner: str | None = None
        self._gpu: str | None = None
        self._is_secret = False
        self._previous = ""  # the line before, which is a case's spec

    def read(self, place: str, line: str) -> Iterator[Located]:
        line = _SPEC_KEY.sub("", line)
        previous, self._previous = self._previous, line
        key, _, value = line.partition(":")
        if field := FIELD.fullmatch(key):
            self._read_field(place, field[2], value.strip(), previous)
        elif line == "check: fail":
            self._fail_check()
        elif "⏱" in line:
            spec, _, figures = line.partition("⏱")
            if _is_prefix(spec, previous):
                raise BadInput(
                    f"{place}: {clip(spec.strip(), 60)!r} is not a case's spec. If a log put it "
                    "before each line, remove it"
                )
            self._add(place, spec or previous, figures)
            self._add_range(figures)
        elif line.startswith("⚡") and "⏱" in previous:
            self._add_range(line)
        elif failed := _FAILED.match(line):
            self._add(place, failed[1], None)
        elif _FAILED.match(previous):
            self._amend(failure=failure_of(line))
        elif _TEST.match(line):
            yield place, TESTS
        elif heading := _HEADING.fullmatch(line):
            is_ranked = heading[1] != "Benchmarks"
            if not is_ranked or any(each.is_ranked is not False for each in self._sections):
                yield from self.end_sections()
            self._start_section(is_ranked)
        elif title := _TITLE.search(line):
            yield from self.end_sections()
            self._runner, self._is_secret, self._gpu = title[1], bool(title[2]), None
        elif gpu := _GPU.fullmatch(line):
            self._gpu = gpu[1].strip()

    def end_sections(self) -> Iterator[Located]:
        sections, self._sections = self._sections, []
        has_ranked = any(section.is_ranked and section.cases for section in sections)
        for section in sections:
            if self._is_secret:
                yield from ((place, SECRET) for place, _ in section.cases)
            elif has_ranked and not section.is_ranked and self._maker.is_ranked is not False:
                yield from ((place, _BEFORE_RANKED) for place, _ in section.cases)
            else:
                yield from self._maker.items(section)

    def _read_field(self, place: str, name: str, value: str, previous: str) -> None:
        if (name, value) == ("status", "fail"):
            self._add(place, previous, None)
        elif name == "error":
            self._amend(failure=failure_of(value))

    def _fail_check(self) -> None:
        """A failure that no case owns up to could be any case's."""
        cases = self._sections[-1].cases if self._sections else []
        if not any(isinstance(case, MeasuredCase) and case.failure for _, case in cases):
            cases[:] = [(place, CHECK_FAILED) for place, _ in cases]

    def _start_section(self, is_ranked: bool | None) -> None:
        # A report has no count of its cases. Only the board's suite can show that one is missing.
        self._sections.append(HarnessRun(True, is_ranked, self._runner, self._gpu))

    def _add(self, place: str, spec: str, figures: str | None) -> None:
        if not self._sections:
            self._start_section(None)
        section = self._sections[-1]
        if len(section.cases) >= limits.BENCHMARK_CASES:
            raise BadInput(f"{place}: over {limits.BENCHMARK_CASES:,} cases under one heading")
        try:
            section.add(place, _case(len(section.cases), spec, figures))
        except BadInput as error:
            section.add(place, Invalid(str(error)))

    def _add_range(self, text: str) -> None:
        if found := _RANGE.search(text):
            self._amend(
                best=_nanoseconds(found[1], found[2]), worst=_nanoseconds(*found.group(3, 4))
            )

    def _amend(self, **changes: float | str) -> None:
        """Add what a later line says to the last case."""
        cases = self._sections[-1].cases if self._sections else []
        if cases and isinstance(last := cases[-1][1], MeasuredCase):
            cases[-1] = cases[-1][0], last._replace(**changes)  # type: ignore[arg-type]


def _is_prefix(text: str, previous: str) -> bool:
    """What stands before a stopwatch is the case's spec, unless the line before starts alike."""
    name, colon, _ = text.partition(":")
    return bool(colon) and previous.startswith(f"{name}:") and "⏱" not in previous


def _spec(text: str) -> CaseSpec:
    """No key marks a report's spec, so any text with a colon could pass for one."""
    if not all(map(_SETTING.fullmatch, text.strip().removesuffix(";").split(";"))):
        raise not_a_spec(text)
    return spec_of(text)


def _case(number: int, spec: str, figures: str | None) -> MeasuredCase | Skipped:
    """`figures` follow the stopwatch. A case that failed has none."""
    if figures is None:
        return MeasuredCase(number, _spec(spec), failure=failure_of(""))
    if figures.strip() == "\N{EN DASH}":  # the bot's sign for a missing time
        return UNTIMED
    if not (found := _MEAN.match(figures)):
        raise BadInput(f"{clip(figures.strip(), 60)!r} is not a time such as 27.0 ± 0.05 µs")
    mean, error, unit = found.groups()
    if not duration(nanoseconds := _nanoseconds(mean, unit), "ns"):
        return UNTIMED
    standard_error = _nanoseconds(error, unit) if error else None
    return MeasuredCase(number, _spec(spec), mean=nanoseconds, standard_error=standard_error)


def _nanoseconds(number: str, unit: str) -> float:
    return float(convert(float(number), unit_token(unit), "ns") or 0)
