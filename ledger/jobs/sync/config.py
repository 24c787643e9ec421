"""The TOML file that lists the sources."""

import json
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from ledger.base import limits
from ledger.base.canonical import Json, present
from ledger.base.errors import BadInput
from ledger.base.model import Natural, Slug, Strict, Text500, Text2000, validated
from ledger.base.text import read_text
from ledger.events.bodies import Label
from ledger.events.text import HttpsUrl
from ledger.remote.source_host import check_url
from ledger.sources.formats import check_declared
from ledger.sources.items import Declared
from ledger.sources.recorded import declared_in


def _variable(name: str) -> str:
    """The value is never repeated, since someone may have put the token itself here."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("expected the name of an environment variable, in capitals: HF_TOKEN")
    if name.startswith("KLEDGER_"):
        raise ValueError("the ledger's own variables are never sent to a source")
    return name


def _base(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("the base URL of a service has no `?` or `#`")
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(check_url)]
BaseUrl = Annotated[Url, AfterValidator(_base)]
Word = Annotated[str, Field(max_length=100, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
Words = Annotated[list[Word], Field(min_length=1)]


class SourceConfig(Strict):
    """What every kind of source has."""

    model_config = ConfigDict(alias_generator=None)

    name: Slug
    kind: str
    url: Url
    enabled: bool = True
    licence: Annotated[Text500, Field(min_length=1)]
    credit: Annotated[Text500, Field(min_length=1)]
    title: Label | None = None
    homepage: HttpsUrl | None = None
    terms: Text2000 | None = None
    public: bool = False
    skip_invalid: bool = False
    declare: dict[str, Any] = {}
    token_env: Annotated[str, AfterValidator(_variable)] | None = None
    max_seconds: Annotated[float, Field(gt=0, le=7 * 86_400)] = 3600
    max_mib: Annotated[float, Field(gt=0, le=1e9)] = 1024
    pause_seconds: Annotated[float, Field(ge=0)] = 0.12

    @model_validator(mode="after")
    def _declarations_fit(self) -> Self:
        try:
            check_declared(self.declared())
        except BadInput as error:
            raise ValueError(f"declare: {error}") from None
        return self

    def declared(self) -> Declared:
        return declared_in(json.dumps(self.declare, default=str).encode())  # TOML has dates

    def description(self) -> Json:
        """As members of a `source-described`."""
        return present(
            name=self.title,
            url=self.homepage,
            licence=self.licence,
            credit=self.credit,
            terms=self.terms,
        )

    def scope(self) -> Json:
        """The settings that decide which runs a part of the source lists."""
        return {"kind": self.kind, "declare": self.declare}


class UrlConfig(SourceConfig):
    kind: Literal["url"]
    definitions: list[Url] = []
    solutions: list[Url] = []


class GpuModeConfig(SourceConfig):
    kind: Literal["gpumode"]
    url: BaseUrl
    dataset: str = "GPUMODE/kernelbot-data"
    boards: Annotated[dict[Word, Words], Field(min_length=1)]  # by the dataset's table


class SolExecBenchConfig(SourceConfig):
    kind: Literal["sol-execbench"]
    url: BaseUrl
    stack_versions: Words
    kernels: Annotated[list[Natural], Field(min_length=1)] | None = None
    submissions: bool = False

    def scope(self) -> Json:
        stacks = sorted(set(self.stack_versions))
        return super().scope() | {"stacks": stacks, "submissions": self.submissions}


_KINDS: dict[str, type[SourceConfig]] = {
    "url": UrlConfig,
    "gpumode": GpuModeConfig,
    "sol-execbench": SolExecBenchConfig,
}


def read_config(path: Path) -> list[SourceConfig]:
    """Raises BadInput, with the source, the key and the cause."""
    text = read_text(path, limits.MIB)
    try:
        return _sources(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, BadInput, RecursionError) as error:
        raise BadInput(f"{path}: {error}") from None


def _sources(document: Json) -> list[SourceConfig]:
    if unknown := document.keys() - {"source"}:
        raise BadInput(f"{min(unknown)}: unknown key; each source starts with a line [[source]]")
    tables = document.get("source")
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        raise BadInput("source: expected one or more tables, each under a line [[source]]")
    sources: dict[str, SourceConfig] = {}
    for number, table in enumerate(tables, 1):
        try:
            source = _source(table)
            if source.name in sources:
                raise BadInput("name: an earlier source has the same name")
        except BadInput as error:
            named = f" ({table['name']!r})" if "name" in table else ""
            raise BadInput(f"source {number}{named}: {error}") from None
        sources[source.name] = source
    return list(sources.values())


def _source(table: Json) -> SourceConfig:
    kind = table.get("kind")
    if not isinstance(kind, str) or kind not in _KINDS:
        found = "nothing" if kind is None else repr(kind)
        raise BadInput(f"kind: expected one of {', '.join(_KINDS)}, found {found}")
    return validated(_KINDS[kind], table)
