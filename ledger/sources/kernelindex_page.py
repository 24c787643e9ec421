"""A KernelIndex run page, copied from a browser as text.

The manifest in it is the record. The rest is read as what the page states, with white space
ignored, since browsers differ in what they put between a label and its value.
"""

import re
from collections.abc import Iterator

from ledger.base.canonical import present
from ledger.base.errors import BadInput
from ledger.base.strict import check_containers, load_json_prefix
from ledger.sources.bundles import check_digest, run_of
from ledger.sources.documents import is_json
from ledger.sources.items import Described, Item, Located
from ledger.sources.reading import Reading
from ledger.sources.values import clip

PARSER = "kernelindex-page/1"

_MANIFEST = re.compile(r"\{\s*[\"“]run[\"”]\s*:")
_FACT = r"[ :]*(.{1,300}?) ?"
_IDENTITY = re.compile(
    f"Identity ?implementation{_FACT}project{_FACT}revision{_FACT}workload{_FACT}comparison key",
    re.IGNORECASE,
)
_LABELS = ("implementation", "project", "revision", "workload")
_DETAILS = {
    "comparator": r"definition comparator[ :]*([a-z0-9_]+?) ?(?:description|Measurements|\s)",
    "description": r"definition comparator.{1,100}?description[ :]*(.{1,500}?) ?Measurements",
    "correctness": r"Correctness ?(Marked .{1,300}?) ?Workload",
    "operation": r"All results for (.{1,200}?) ?(?:→|->|\?|JSON)",
}


def is_page(reading: Reading) -> bool:
    head = reading.file.head
    if "KernelIndex" not in head[:2000] or is_json(head):
        return False
    return bool(re.search(r"(?i)primary\s+measurement", head))


def read(reading: Reading) -> Iterator[Located]:
    return (("page", item) for item in _items(reading.file.text()))


def _items(text: str) -> Iterator[Item]:
    check_containers(text)
    text = re.sub(r"[^\S\n ]", " ", re.sub("[\u200b\u2060\ufeff]", "", text))
    if not (found := _MANIFEST.search(text)):
        raise BadInput('there is no manifest; open a run page\'s "Show manifest" before copying it')
    if "“" in found[0]:
        text = text.replace("“", '"').replace("”", '"')
    try:
        document, end = load_json_prefix(text, found.start())
    except BadInput as error:
        try:  # long lines may have been wrapped inside a string
            text = text[: found.start()] + re.sub(r" *\n\s*", " ", text[found.start() :])
            document, end = load_json_prefix(text, found.start())
        except BadInput:
            raise error from None
    result = run_of(document, PARSER)
    before = text[: found.start()][-20_000:]
    prose = " ".join(f"{before} {text[end : end + 2000]}".split())

    def fact(pattern: str) -> str | None:
        return match[1] if (match := re.search(pattern, prose)) else None

    key = fact(r"comparison key[ :]*(sha256:[0-9a-f]{8,64})")
    printed = [d for d in re.findall(r"sha256:[0-9a-f]{8,64}", before) if d != key]
    if key and printed:
        check_digest("the page's run digest", printed[0], result.manifest.digest)
    details = _identity(before, prose) | present(**{k: fact(v) for k, v in _DETAILS.items()})
    rank = fact(r"Rank ([1-9][0-9]{0,8}) in its")
    result.project = clip(details.pop("project")) if "project" in details else None
    result.stated = present(
        by="KernelIndex",
        id=fact(r"Run ([0-9a-f]{8})\b"),
        rank=rank and int(rank),
        comparisonKey=key,
        published=fact(r"Published ([0-9]{4}-[0-9]{2}-[0-9]{2})"),
        details=details or None,
    )
    name = fact(r"sha256:[0-9a-f]{8,64}\W* ?source[ :]*(.{1,200}?) ?(?:external id|sha256:)")
    if result.source and name and name.strip():
        yield Described({"source": result.source, "name": name})
    yield result


def _identity(lines: str, prose: str) -> dict[str, str]:
    """By lines where the copy kept them, since a name may hold a label's word."""
    by_line = [re.search(rf"(?m)^ *{label}[\s:]*(\S.{{0,300}})$", lines) for label in _LABELS]
    values = [" ".join(found[1].split()) for found in by_line if found]
    run_together = _IDENTITY.search(prose)
    if len(values) < len(_LABELS) or "comparison key" in values[-1]:
        values = list(run_together.groups()) if run_together else []
    return dict(zip(_LABELS, values, strict=False))
