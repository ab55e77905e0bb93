"""Links from a result's figures to their items in `tare view`."""

from collections.abc import Iterator
from typing import NamedTuple

from tareweight.core.results import Result
from tareweight.render.blocks.run import TRIGGER_TITLES
from tareweight.render.links import build_url
from tareweight.results.run import RunResult


class Link(NamedTuple):
    text: str
    url: str


def list_result_links(result: Result) -> list[Link]:
    if isinstance(result, RunResult):
        return list(_iter_run_links(result))
    criterion = result.criterion
    if result.command == "calibrate":
        url = build_url("items", calibration="latest", criterion=criterion, disagreement="human")
        return [Link("All disagreements", url), Link("Judges", "judges")]
    if result.command in ("compare", "rank"):
        url = build_url("items", scope="pairs", criterion=criterion)
        return [
            Link("All pairs", url),
            Link("Pairs that flipped with the order", f"{url}&disagreement=order"),
        ]
    return [Link("Judges", "judges")]


def build_confusion_url(result: Result, row_title: str, column_title: str) -> str:
    """The titles end in the human label and the judge's verdict, as in `Human: pass`."""
    label, verdict = (title.rpartition(" ")[2] for title in (row_title, column_title))
    return build_url("items", calibration="latest", criterion=result.criterion, label=label, verdict=verdict)


def _iter_run_links(result: RunResult) -> Iterator[Link]:
    def build_link(text: str, **filters: str) -> Link:
        return Link(text, build_url("items", run=result.run, **filters))

    yield build_link("All items")
    yield build_link("Failures", outcome="failure")
    if result.baseline:
        yield Link("Regressed and improved", build_url("diff", before=result.baseline.run, after=result.run))
    if result.unscored:
        yield build_link("Unscored", verdict="unscored")
    for name, rate in result.checks.items():
        if rate and rate.value < 1:
            yield build_link(f"Failed {name}", check=name)
    for name, rate in result.triggers.items():
        if rate and rate.value:
            yield build_link(TRIGGER_TITLES[name], trigger=name)
