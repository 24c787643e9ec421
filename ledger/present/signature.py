"""An operation's arguments and axes, in words."""

from ledger.base.canonical import Json


def argument(spec: Json) -> str:
    """`bf16 [rows, width]`, or `fp32 scalar`."""
    if tensor := spec.get("tensor"):
        return f"{tensor['dtype']} [{', '.join(map(str, tensor['shape']))}]"
    return f"{spec['scalar']['dtype']} scalar" if "scalar" in spec else ""


def axis(spec: Json) -> str:
    if spec["role"] == "variable":
        ends = [f"{word} {spec[end]}" for word, end in _ENDS if end in spec]
        return " ".join(["varies", *ends])
    given = spec.get("value", spec.get("expression"))
    return str(spec["role"]) if given is None else f"= {given}"


_ENDS = (("from", "minimum"), ("up to", "maximum"))
