"""A judge's drift alarm, for the commands that must respect it without building a report."""

from typing import TYPE_CHECKING

from tareweight.config.models import Config
from tareweight.core.signature import JudgeSignature
from tareweight.metrics.weekly import compute_weekly_metrics
from tareweight.metrics.weekly_changes import find_active_drift
from tareweight.metrics.weekly_labels import is_random_label
from tareweight.results.weekly import DriftAlert
from tareweight.workflows.report.weeks import attach_label_columns, get_future_cutoff

if TYPE_CHECKING:
    from tareweight.store.project import Store


def find_drift_alarm(store: "Store | None", config: Config, judge: JudgeSignature | str) -> DriftAlert | None:
    """Return the active alarm of `judge` on the criterion of `config`. Only labelled rows are read."""
    if store is None:
        return None
    name = config.criterion_name
    labels = store.labels.load(config.judge, criterion=name, is_sampled=True)
    keys = {label.key for label in labels if is_random_label(label)}
    trends = store.trends.load_criteria([name], keys=keys, until=get_future_cutoff()) if keys else {}
    if not trends:
        return None
    rows = attach_label_columns(trends[name], labels, config.judge)
    return find_active_drift(compute_weekly_metrics(rows, config.limits.unscored, {}), str(judge))
