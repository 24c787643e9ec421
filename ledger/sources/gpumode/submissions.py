"""What dataset rows and the rows of a live board share: a submission, and its score."""

from collections.abc import Iterator
from typing import Any

from ledger.base.canonical import digest_bytes, present
from ledger.sources.dates import observed_at
from ledger.sources.gpumode.conditions import environment_of, score_protocol
from ledger.sources.gpumode.problems import BoardWorkload
from ledger.sources.gpumode.runs import BoardEntry, as_own_problem, caveats
from ledger.sources.items import Item, Notice, Result, Skipped
from ledger.sources.values import Foreign, clip

NO_SCORE = Skipped("rows with no score above 0")
_HACKED = "GPU MODE marked this submission as hacked"


class SubmissionRow(Foreign):
    submission_id: int
    submission_time: str | int | float  # pandas saves a time as a number
    user_id: str | int | None = None
    user_name: str | int | None = None
    file_name: str | None = None
    code: Any = None
    status: Any = None

    @property
    def is_hacked(self) -> bool:
        return str(self.status).lower() == "hacked"

    def entry(self, parser: str, runner: str, score: float, *, names_runner: bool) -> BoardEntry:
        """Without its code it has another digest than KernelIndex's, and so is provisional."""
        code = None
        if isinstance(self.code, str) and self.code:
            data = self.code.encode()
            name = clip(self.file_name) if self.file_name else None
            code = present(contentDigest=digest_bytes(data), fileName=name, sizeBytes=len(data))
        by_id = None if self.user_id is None else f"KernelBot user {self.user_id}"
        return BoardEntry(
            parser,
            name=f"submission {self.submission_id}",
            version=f"submission-{self.submission_id}",
            environment=environment_of(runner, names_runner=names_runner),
            observed_at=observed_at(str(self.submission_time)),
            external_id=f"submission/{self.submission_id}",
            project=str(self.user_name or "").strip() or by_id,
            code=code,
            provisional=code is None,
            score=score,
        )

    def judged(self, result: Result) -> Result:
        """A hacked submission is no result, but it retracts the run that the ledger has of it."""
        if self.is_hacked:
            result.disqualified = _HACKED
            result.only_to_correct = "submissions that GPU MODE marked as hacked"
        return result


def score_items(
    submission: SubmissionRow, entry: BoardEntry, workload: BoardWorkload
) -> Iterator[Item]:
    def run_on(suite: BoardWorkload) -> Result:
        protocol = score_protocol(suite.manifest.spec["aggregation"]["statistic"])
        return submission.judged(entry.score_run(suite, protocol))

    result = run_on(workload)
    result.with_less_known = lambda: [run_on(as_own_problem(workload.board, None))]
    yield result
    yield from workload.notices()
    yield from map(Notice, caveats(workload, None))
