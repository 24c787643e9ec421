"""What fetching a source gave."""

from dataclasses import dataclass, field

from ledger.jobs.sync.downloads import Download


@dataclass
class Fetched:
    """A source has parts, such as boards. A run vanishes only from a part that was seen whole."""

    files: list[tuple[str, Download]] = field(default_factory=list)  # to ingest, each with its part
    library: list[Download] = field(default_factory=list)  # definitions and solutions
    asked: set[str] | None = None  # the parts that the configuration names; None for all
    partial: dict[str, str] = field(default_factory=dict)  # why, by part
    code_cut: set[str] = field(default_factory=set)  # the ids of rows whose code was cut short
    notices: list[str] = field(default_factory=list)

    def is_whole(self, part: str) -> bool:
        return part not in self.partial and (self.asked is None or part in self.asked)
