"""A mapping's `[split]`: a template such as `BM_{operation}_{variant}` takes a name apart.

It is no regular expression, since auditors run other people's mappings, and one of those could
be written to take for ever.
"""

import re

from ledger.base.errors import BadInput


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        self._start, *rest = re.split(r"\{([^{}]+)\}", text)
        self.names, self._after = rest[0::2], rest[1::2]  # the text after each name
        if not self.names or not all(self._after[:-1]):
            raise BadInput(
                f"the mapping: split: {text!r} needs names in braces, with text between them, "
                "such as 'BM_{operation}_{variant}'"
            )

    def parts(self, cell: str) -> dict[str, str] | None:
        """Each name takes as little as it can, and the last the rest. None if it does not fit."""
        if not (cell.startswith(self._start) and cell.endswith(self._after[-1])):
            return None
        rest = cell.removeprefix(self._start).removesuffix(self._after[-1])
        found = []
        for separator in self._after[:-1]:
            part, was_there, rest = rest.partition(separator)
            if not was_there:
                return None
            found.append(part)
        return dict(zip(self.names, [*found, rest], strict=True))
