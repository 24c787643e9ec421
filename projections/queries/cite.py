"""Citations that pin a run or a snapshot to one tree size and root."""

from ledger.base import times
from ledger.base.canonical import short
from ledger.base.units import format_quantity
from projections.answers import Citation, TrustFile, Witnessed
from projections.model import beside_level
from projections.model.group import Group
from projections.model.run import Run
from projections.queries import level_words, witnessed

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "|": r"\textbar{}"}
_TEX |= {"µ": r"\textmu{}", "·": r"\textperiodcentered{}"} | {c: "\\" + c for c in "&%$#_"}
_TO_TEX = str.maketrans(_TEX)
_TO_MARKDOWN = str.maketrans({c: "\\" + c for c in "\\`*_[]<>|&~#!$"})


def cite_run(run: Run, group: Group | None = None, existed_by: Witnessed | None = None) -> Citation:
    view, row = run.view, run.row
    group = group or Group(view, row.grp)
    rank = group.ranks.get(run.digest)
    standing = f"rank {rank} of {len(group.eligible)}" if rank else ", ".join(run.reasons).lower()
    doubts = beside_level.doubts(run)
    level = level_words.qualified(run.level, doubts.get("tally"), doubts.get("caveats", ()))
    facts = [format_quantity(row.value, row.unit), standing, level, *run.flags]
    source, site = view.source(row.source), view.policy.get("url")
    return citation(
        title=row.title,
        author=run.known("project") or source["name"],
        date=times.iso(row.observed)[:10],
        detail=f"{'; '.join(facts)}. Source: {source.get('credit', source['name'])}",
        digest=run.digest,
        origin=view.created.body["origin"],
        size=view.size,
        root=view.root,
        url=site and f"{site.rstrip('/')}/runs/{run.digest}?as_of={view.size}",
        trust=group.trust,
        existed_by=existed_by,
    )


def citation(
    *,
    title: str,
    author: str,
    date: str,
    detail: str,
    digest: str,
    origin: str,
    size: int,
    root: str,
    url: str | None,
    trust: TrustFile | None,
    existed_by: Witnessed | None = None,
) -> Citation:
    if existed_by:
        detail += f". Existed by {witnessed.existed_by(existed_by)}"
    if trust:
        detail += f". Levels by a trust file: {level_words.trust(trust, in_full=True)}"
    title, author, detail = (_one_line(text) for text in (title, author, detail))
    name = f"[{markdown(title)}](<{url}>)" if url else f"*{markdown(title)}*"
    fields = {
        "title": f"{{{_tex(title)}}}",
        "author": f"{{{_tex(author)}}}",
        "year": date[:4],
        "howpublished": _tex(f"kernel-ledger {origin}, tree size {size}"),
        "note": _tex(f"{detail}. {digest}, root {root}"),
        **({"url": url} if url else {}),
    }
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items())
    return Citation(
        digest=digest,
        origin=origin,
        size=size,
        root=root,
        url=url,
        trust=trust,
        existed_by=existed_by,
        text=f"{author} ({date}). {title}. {detail}. {digest}. In {origin} at tree size {size}, "
        f"root {root}." + (f" {url}" if url else ""),
        markdown=f"{markdown(author)} ({date}). {name}. {markdown(detail)}. `{digest}`. "
        f"In {markdown(origin)} at tree size {size}, root `{root}`.",
        bibtex=f"@misc{{kledger-{short(digest)},\n{lines}}}",
    )


def markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _one_line(text).translate(_TO_MARKDOWN)


def _tex(text: str) -> str:
    return text.translate(_TO_TEX)


def _one_line(text: str) -> str:
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())
