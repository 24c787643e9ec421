"""Values at the edges of what a JSON schema allows."""

import re

from ledger.base.canonical import DIGEST_PATTERN

INTEGERS = [0, 1, 2, -1, 1000, 2**31, 2**53 - 1, -(2**53 - 1)]
FLOATS = [*INTEGERS, 0.5, 1.7e308, -1.7e308, 1e300, 5e-324, 1e-300, 2.0**53, 1e16, 1e19, 1e21]
TEXTS = [
    *("", " ", "a", "0", "-1", ".", "..", "a/b", "%", "none", "null", "NaN", "H100", "local"),
    *("\0", "a\0b", "\r", "a\nb", "\x1b[2J\x07", "\x85\u2028", "\u202eabc", "\ufeff", "\uffff"),
    *("\U0001f600", "\U0010ffff", "İß", "e\u0301", "²", "漢字"),
    *("=1+1", "'", '"', "\\", "{0}{{", "%s", "[/b]", "<script>", "| *a* `", "http://[", "a:b:c"),
]
TOKENS = ["ns", "s", "ms", "seconds", "tflops", "bytes", "latency", "median", "mean", "sol_score"]
TIMES = [
    "0001-01-01T00:00Z",
    "0001-01-01T00:00:00.0000000001Z",
    "1969-12-31T23:59:59.999Z",
    "1970-01-01T00:00:00Z",
    "2024-02-29T12:00:00Z",
    "9999-12-31T23:59:59.9999999Z",
]
PATTERNED = [
    *("0000-00-00", "9999-99-99T::..ZZ", "0" * 40, "sha256:00000000", "1 / 0", "0-", "a_", "a."),
    *("http://[", "https://%", "https://example.org/"),
    *("0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z"),
]
LINKS = ["https://a", "https://[", "https://é/<'\">{}%", "https://a/" + "b" * 1990]


class Edges:
    def __init__(self, random, digests):
        """`digests` is a list, which may grow, of what a digest can name."""
        self.random, self.pick, self.digests = random, random.choice, digests

    def of(self, schema):
        return self._value(schema, schema.get("$defs", {}))

    def blend(self, sound, odd, share):
        """`sound`, with about this share of its members taken from `odd`."""
        if not (isinstance(sound, dict) and isinstance(odd, dict)):
            return odd if self.random.random() < share else sound
        kept = {name: self.blend(own, odd.get(name, own), share) for name, own in sound.items()}
        return {name: value for name, value in odd.items() if self.random.random() < share} | kept

    def text(self, longest):
        return self.pick([*TEXTS, "x" * longest, "\U0001f600" * min(longest, 500)])

    def _value(self, schema, definitions, name=""):
        def inner(part, name=name):
            return self._value(part, definitions, name)

        match schema:
            case {"$ref": reference}:
                return inner(definitions[reference.rpartition("/")[2]])
            case {"anyOf": choices}:
                return inner(self.pick([c for c in choices if c.get("type") != "null"]))
            case {"const": only}:
                return only
            case {"enum": choices}:
                return self.pick([choices[0], self.pick(choices)])
            case {"properties": members}:
                return {
                    member: inner(part, member)
                    for member, part in members.items()
                    if member in schema.get("required", ()) or self.random.random() < 0.6
                }
            case {"patternProperties": patterns}:
                [(pattern, part)] = patterns.items()
                names = {"type": "string", "pattern": pattern}
                return {inner(names): inner(part) for _ in range(self.pick([0, 1, 2]))}
            case {"additionalProperties": dict(part)}:
                return {self.text(200): inner(part) for _ in range(self.pick([0, 1, 2]))}
            case {"items": part}:
                count = max(schema.get("minItems", 0), self.pick([0, 1, 2]))
                return [inner(part) for _ in range(count)]
            case {"type": "string"}:
                return self._string(schema, name)
            case {"type": "integer" | "number" as kind}:
                numbers = INTEGERS if kind == "integer" else FLOATS
                return self.pick([number for number in numbers if _within(number, schema)])
            case {"type": "boolean"}:
                return self.pick([True, False])
        return {}  # a manifest, which has a schema of its own

    def _string(self, schema, name):
        longest, pattern = schema.get("maxLength", 1000), schema.get("pattern")
        if pattern == DIGEST_PATTERN:
            return self.pick(self.digests)
        if not pattern:
            return self.pick(LINKS) if name == "url" else self.text(longest)
        if name == "unit":
            return self.pick(["s", "ns", *TOKENS[:7]])
        candidates = [*TEXTS, *TOKENS, *TIMES, *PATTERNED, "x" * longest, "9" * 30 + " s"]
        return self.pick([text for text in candidates if re.fullmatch(pattern, text)])


def _within(number, schema):
    above = number > schema.get("exclusiveMinimum", -float("inf"))
    return above and schema.get("minimum", number) <= number <= schema.get("maximum", number)
