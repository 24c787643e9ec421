"""Citations that pin a run or a snapshot to one tree size and root."""

from urllib.parse import quote, urlencode

from ledger.base import times
from ledger.base.canonical import short
from ledger.base.units import format_quantity
from projections.answers import Citation, TrustFile, Witnessed
from projections.model import beside_level
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries import level_words, witnessed

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "|": r"\textbar{}"}
_TEX |= {"µ": r"\textmu{}", "·": r"\textperiodcentered{}"} | {c: "\\" + c for c in "&%$#_"}
_TO_TEX = str.maketrans(_TEX)
_KEPT_IN_URLS = ":/[]@%"  # braces and angle brackets would end a link in BibTeX or Markdown
_TO_MARKDOWN = str.maketrans({c: "\\" + c for c in "\\`*_[]<>|&~#!$"})


def cite_run(
    run: Run,
    group: Group | None = None,
    existed_by: Witnessed | None = None,
    site: str | None = None,
) -> Citation:
    """`site` is the address to link to, in place of the policy's URL."""
    view, row = run.view, run.row
    group = group or Group(view, row.grp)
    facts = [format_quantity(row.value, row.unit), *_verdicts(run, group)]
    source = view.source(row.source)
    return citation(
        title=row.title,
        author=run.known("project") or source["name"],
        date=times.iso(row.observed)[:10],
        detail=f"{'; '.join(facts)}{_under_cut_off(run)}. "
        f"Source: {source.get('credit', source['name'])}",
        digest=run.digest,
        origin=view.created.body["origin"],
        size=view.size,
        root=view.root,
        site=site or view.policy.get("url"),
        path=f"/runs/{run.digest}",
        observed_before=None if view.before is None else times.iso(view.before),
        trust=group.trust,
        existed_by=existed_by,
    )


def _verdicts(run: Run, group: Group) -> list[str]:
    rank = group.ranks.get(run.digest)
    standing = f"rank {rank} of {len(group.eligible)}" if rank else ", ".join(run.reasons).lower()
    doubts = beside_level.doubts(run)
    level = level_words.qualified(run.level, doubts.get("tally"), doubts.get("caveats", ()))
    return [standing, level, *run.flags]


def _under_cut_off(run: Run) -> str:
    """A cut-off hides rivals and reruns, so a citation also says what holds with all of them."""
    view = run.view
    if view.before is None:
        return ""
    whole = View(view.db, view.log, view.blobs, view.size).under(view.standard)
    group = Group(whole, run.row.grp)
    verdicts = "; ".join(_verdicts(group.run(run.digest), group))
    return (
        f", counting only what was measured before {_brief(times.iso(view.before))} "
        f"(counting everything at this tree size: {verdicts})"
    )


def _brief(time: str) -> str:
    return time.removesuffix("T00:00:00.000Z")


def _permalink(
    site: str, path: str, size: int, observed_before: str | None, trust: TrustFile | None
) -> str:
    """It carries all that the cited rank and level depend on."""
    point = {
        "as_of": size,
        "observed_before": observed_before and _brief(observed_before),
        "trust": trust and trust.as_text(),
    }
    query = urlencode({name: value for name, value in point.items() if value}, safe=":")
    return f"{quote(site.rstrip('/'), safe=_KEPT_IN_URLS)}{path}?{query}"


def citation(
    *,
    title: str,
    author: str | list[str],
    date: str,
    detail: str,
    digest: str,
    origin: str,
    size: int,
    root: str,
    site: str | None,
    path: str,
    observed_before: str | None,
    trust: TrustFile | None,
    existed_by: Witnessed | None = None,
    doi: str | None = None,
) -> Citation:
    """A text in `author` is one name, kept whole. A list has names as `name_parts` reads them."""
    names = [[author]] if isinstance(author, str) else [name_parts(name) for name in author]
    author = "; ".join(", ".join(parts) for parts in names)
    doi_url = f"https://doi.org/{doi}" if doi else None
    url = _permalink(site, path, size, observed_before, trust) if site else None
    if existed_by:
        detail += f". Existed by {witnessed.existed_by(existed_by)}"
    if trust:
        detail += f". Levels by a trust file: {level_words.trust(trust, in_full=True)}"
    title, author, detail = (_one_line(text) for text in (title, author, detail))
    name = f"[{markdown(title)}](<{url}>)" if url else f"*{markdown(title)}*"
    fields = {
        "title": f"{{{_tex(title)}}}",
        "author": " and ".join(map(_tex_name, names)),
        "year": date[:4],
        "howpublished": _tex(f"kernel-ledger {origin}, tree size {size}"),
        "note": _tex(f"{detail}. {digest}, root {root}"),
        **({"doi": doi} if doi else {}),
        **({"url": url} if url else {}),
    }
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items())
    return Citation(
        digest=digest,
        origin=origin,
        size=size,
        root=root,
        url=url,
        observed_before=observed_before,
        trust=trust,
        existed_by=existed_by,
        doi=doi,
        text=f"{author} ({date}). {title}. {detail}. {digest}. In {origin} at tree size {size}, "
        f"root {root}." + "".join(f" {link}" for link in (doi_url, url) if link),
        markdown=f"{markdown(author)} ({date}). {name}. {markdown(detail)}. `{digest}`. "
        f"In {markdown(origin)} at tree size {size}, root `{root}`."
        + (f" <{doi_url}>" if doi_url else ""),
        bibtex=f"@misc{{kledger-{short(digest)},\n{lines}}}",
    )


def name_parts(name: str) -> list[str]:
    """A person's family and given names, from "Family, Given". Any other name is one part."""
    parts = [part.strip() for part in name.split(",")]
    return parts if len(parts) == 2 and all(parts) else [name]


def _tex_name(parts: list[str]) -> str:
    """Braces keep BibTeX from splitting a name at `and`, or reading a word as a particle."""
    return ", ".join(f"{{{_tex(_one_line(part))}}}" for part in parts)


def markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _one_line(text).translate(_TO_MARKDOWN)


def _tex(text: str) -> str:
    return text.translate(_TO_TEX)


def _one_line(text: str) -> str:
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())
