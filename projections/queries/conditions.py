"""What a rerun must repeat: the options that a run was ingested with."""

from ledger.base.canonical import Json


def declarations(protocol: Json | None) -> list[str]:
    """The options that a run's traces were ingested with, which a rerun's must repeat."""
    spec = protocol["spec"] if protocol else {}
    if not spec.get("comparability", {}).get("family", "").endswith("_trace"):
        return []
    version, locked = (
        spec["harness"].get("version"),
        spec.get("devicePolicy", {}).get("clocksLocked"),
    )
    options = [f"--harness-version={version}"] if version else []
    return options if locked is None else [*options, f"--clocks={'' if locked else 'un'}locked"]
