"""The sources' licences, by the ids that catalogues of datasets know."""

from collections.abc import Iterable

from projections.answers import Source

# SPDX ids that the Hugging Face Hub also lists, there in lower case.
_KNOWN = {
    spdx.lower(): spdx
    for spdx in (
        "Apache-2.0",
        "BSD-2-Clause",
        "BSD-3-Clause",
        "CC0-1.0",
        "CC-BY-4.0",
        "CC-BY-SA-4.0",
        "CC-BY-NC-4.0",
        "CC-BY-NC-SA-4.0",
        "CC-BY-ND-4.0",
        "CC-BY-NC-ND-4.0",
        "CDLA-Permissive-1.0",
        "CDLA-Permissive-2.0",
        "CDLA-Sharing-1.0",
        "ISC",
        "MIT",
        "MPL-2.0",
        "Unlicense",
    )
}


def shared_by(sources: Iterable[Source]) -> str | None:
    """The SPDX id that covers them all, if there is one.

    A list would not do: CITATION.cff reads several licences as a choice among them.
    """
    found = {_spdx(source) for source in sources}
    return found.pop() if len(found) == 1 else None


def for_the_hub(sources: Iterable[Source]) -> list[str]:
    """Each one that applies to some of the runs."""
    found = {_spdx(source) or ("other" if source.licence else "unknown") for source in sources}
    return sorted(name.lower() for name in found) or ["unknown"]


def _spdx(source: Source) -> str | None:
    return _KNOWN.get((source.licence or "").strip().lower())
