"""Display names of the metric keys in a run's `gate` and `baseline`."""

from collections.abc import Mapping

from tareweight.core.formatting import Unit, format_value


def format_metric_name(metric: str) -> str:
    """Return a noun phrase with no article: "success rate", "json check", "drop in the mean score"."""
    match metric.partition("."):
        case ("drop", _, name):
            direction = "rise" if name.startswith("triggers.") else "drop"
            return f"{direction} in the {format_metric_name(name)}"
        case ("checks", _, name):
            return f"{name} check"
        case ("triggers", _, name):
            return f"{name} rate"
        case ("latency", _, name):
            return f"{name} latency"
        case ("similarity", _, name):
            return name
        case ("criteria", _, name):
            return f"{name} pass rate"
        case ("mean_score", ".", name):
            return f"{name} mean score"
        case ("items", _, _):
            return "number of items"
        case ("missing_rows", _, _):
            return "share of the baseline's rows that are missing"
    return metric.replace("_", " ")


def format_metric_title(metric: str) -> str:
    """Capitalise the metric's name, unless it starts with an identifier such as a check's name."""
    name = format_metric_name(metric)
    if metric.startswith(("checks.", "similarity.", "latency.", "criteria.", "mean_score.")):
        return name
    return name[0].upper() + name[1:]


def format_group(group: Mapping[str, str]) -> str:
    """Return a suffix such as " where language is 'de'", or "" for all rows."""
    conditions = " and ".join(f"{column} is '{value}'" for column, value in group.items())
    return f" where {conditions}" if conditions else ""


def format_limit_title(metric: str, group: Mapping[str, str]) -> str:
    return format_metric_title(metric) + format_group(group)


def format_metric_value(metric: str, value: float, unit: Unit) -> str:
    return f"{value:,.0f}" if metric == "items" else format_value(value, unit)
