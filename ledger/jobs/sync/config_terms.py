"""The readers' messages name the options of `ingest`. A sync has keys in its configuration."""

import re

_MAPPING = "declare.mapping"
_SWITCHES = {
    "skip-invalid": "skip_invalid = true",
    "public": "`public = true`",
    "definition": "`definitions`",
    "solution": "`solutions`",
}
_SETTINGS = {  # --option VALUE
    "gpu": "declare.gpu",
    "source": "declare.source",
    "timezone": "declare.timezone",
    "harness-version": "declare.harness_version",
    "format": "declare.format",
    "encoding": "declare.encoding",
    "mapping": _MAPPING,
    "rows": f"{_MAPPING}.rows",
}
_TABLES = {  # --option NAME=VALUE
    "constant": f"{_MAPPING}.constants",
    "column": f"{_MAPPING}.columns",
    "status-word": f"{_MAPPING}.statuses",
    "only": f"{_MAPPING}.only",
}
_SWITCH = re.compile(rf"--({'|'.join(_SWITCHES)})\b")
_SETTING = re.compile(rf"--({'|'.join(_SETTINGS)})\b(?: ([A-Z][A-Z0-9_]+)\b)?")
_TABLE = re.compile(rf"--({'|'.join(_TABLES)})\b(?: '?(\w+)=([\w*-]+)'?)?")
_SAVE_AS_FILE = re.compile(
    r"Save this as mapping\.toml(, correct it)?, and add --mapping mapping\.toml(.*):\n\n"
)
_HEADING = re.compile(r"^(# )?\[(\w+)\]", re.MULTILINE)


def in_config_terms(message: str) -> str:
    if found := _SAVE_AS_FILE.search(message):
        message = message[: found.start()] + _mapping_in_place(found, message[found.end() :])
    message = _SWITCH.sub(lambda found: _SWITCHES[found[1]], message)
    message = _SETTING.sub(lambda found: _key(_SETTINGS[found[1]], None, found[2]), message)
    return _TABLE.sub(lambda found: _key(_TABLES[found[1]], found[2], found[3]), message)


def _mapping_in_place(advice: re.Match[str], mapping: str) -> str:
    """A suggested mapping, with the headings that it has inside a source."""
    correct, further = advice[1] or "", advice[2] and f", and add{advice[2]}"
    tables = _HEADING.sub(rf"\1[source.{_MAPPING}.\2]", mapping)
    return f"Put this after the source's keys{correct}{further}:\n\n[source.{_MAPPING}]\n{tables}"


def _key(key: str, member: str | None, value: str | None) -> str:
    name = f"{key}.{member}" if member else key
    return f'`{name} = "{value}"`' if value else f"`{name}`"
