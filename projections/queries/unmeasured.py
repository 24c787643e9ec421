"""Joining failed runs to the ranking that they would have been in.

The metric is a part of a group's identity, and a run that failed has none. So such runs fall into
a group of their own, which differs from the ranking's in nothing else.
"""

from ledger.manifests.identity import NO_METRIC, kernel_group
from projections.model.group import Group
from projections.model.variants import first_of_each_group
from projections.model.view import View
from projections.tables.columns import Ingest


def failed_beside(group: Group) -> Group | None:
    """The runs of this group's workload, protocol and environment that gave no measurement."""
    if group.first.serving or group.first.metric == NO_METRIC:
        return None
    failed = Group(group.view, _with_metric(group.first, NO_METRIC))
    return failed if failed.rows else None


def measured_beside(view: View, run: Ingest) -> list[Group]:
    """For a run with no measurement, the groups that it is shown with: one for each metric."""
    if run.metric != NO_METRIC:
        return []
    groups = (
        Group(view, other.grp)
        for other in first_of_each_group(view, run.workload)
        if other.metric != NO_METRIC and other.grp == _with_metric(run, other.metric)
    )
    return [group for group in groups if group.rows]


def _with_metric(run: Ingest, metric: str) -> str:
    return kernel_group(run.workload, run.protocol or "", run.environment or "", metric)
