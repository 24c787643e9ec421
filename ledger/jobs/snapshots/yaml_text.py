"""YAML in which a user's text stays text."""

import math

import yaml

from ledger.base.canonical import Json


class Quoted(str):
    """PyYAML quotes only what YAML 1.1 would misread, and YAML 1.2 takes `1e3` for a number."""


class _Dumper(yaml.SafeDumper):
    def represent_quoted(self, text: Quoted) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style='"')


_Dumper.add_representer(Quoted, _Dumper.represent_quoted)


def dump(document: Json) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
