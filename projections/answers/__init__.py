"""What reads return. These fields are public: one may be added, none renamed or removed."""

from projections.answers.base import Answer, Signer, Source, Tally, TrustFile
from projections.answers.changes import (
    Act,
    Change,
    ChangeKind,
    Closing,
    ClosingKind,
    Diff,
    Finding,
    LogEntry,
    Moment,
    Transition,
)
from projections.answers.groups import BarPreview, Comparison, Difference, Lead, Ranking, Record
from projections.answers.news import News, NewsItem, NewsRun, Topic
from projections.answers.overview import Bar, KeyInfo, Policy, SourceAge, Status
from projections.answers.passes import Passes
from projections.answers.query import Obstacle, Query, QueryTerm
from projections.answers.remarks import Attestation, Dispute, Remark
from projections.answers.runs import (
    Artifact,
    Citation,
    Claim,
    Explanation,
    Ingestion,
    Measured,
    Rerun,
    RunDetail,
    RunSummary,
    Task,
    Unlisting,
)
from projections.answers.witnesses import Cosignature, Witnessed

__all__ = [
    "Act",
    "Answer",
    "Artifact",
    "Attestation",
    "Bar",
    "BarPreview",
    "Change",
    "ChangeKind",
    "Citation",
    "Claim",
    "Closing",
    "ClosingKind",
    "Comparison",
    "Cosignature",
    "Diff",
    "Difference",
    "Dispute",
    "Explanation",
    "Finding",
    "Ingestion",
    "KeyInfo",
    "Lead",
    "LogEntry",
    "Measured",
    "Moment",
    "News",
    "NewsItem",
    "NewsRun",
    "Obstacle",
    "Passes",
    "Policy",
    "Query",
    "QueryTerm",
    "Ranking",
    "Record",
    "Remark",
    "Rerun",
    "RunDetail",
    "RunSummary",
    "Signer",
    "Source",
    "SourceAge",
    "Status",
    "Tally",
    "Task",
    "Topic",
    "Transition",
    "TrustFile",
    "Unlisting",
    "Witnessed",
]
