"""The commands that may call a judge. Each wraps the function of its name."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import tareweight
from tareweight.cli import options as o
from tareweight.cli.ci_reports import CiReports
from tareweight.cli.output import present_result

if TYPE_CHECKING:
    from tareweight.core.results import Result


def _declare_shared_options(
    *,
    config: o.Config = None,
    verdicts: o.Verdicts = None,
    labels: o.Labels = None,
    recorded_by: o.RecordedBy = None,
    criterion: o.Criterion = None,
    judge: o.Judge = None,
    base_url: o.BaseUrl = None,
    no_judge: o.NoJudge = False,
    dry_run: o.DryRun = False,
    budget: o.Budget = None,
    batch: o.Batch = False,
    cluster: o.Cluster = None,
    seed: o.Seed = None,
    as_json: o.Json = False,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
) -> None:
    """The options that they share, as a signature for Typer to read."""


def _add_shared_options(function: Callable[..., "Result"]) -> Callable[..., None]:
    """Add the shared options to a command, and present the result that it returns."""

    def run_command(
        as_json: bool, junit: Path | None, markdown: Path | None, no_judge: bool, **options: Any
    ) -> None:
        options |= {"judge": False} if no_judge else {}
        raise Exit(present_result(lambda: function(**options), as_json, CiReports(junit, markdown)).exit_code)

    *own_parameters, _ = inspect.signature(function).parameters.values()
    own_names = {parameter.name for parameter in own_parameters}
    shared_parameters = inspect.signature(_declare_shared_options).parameters.values()
    parameters = [*own_parameters, *(shared for shared in shared_parameters if shared.name not in own_names)]
    vars(run_command)["__signature__"] = inspect.Signature(parameters)
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run_command.__name__, run_command.__doc__ = function.__name__, function.__doc__
    return run_command


@_add_shared_options
def audit(data: o.Data = None, new: o.New = None, **options: Any) -> Any:
    """Can I trust this judge?

    \b
    tare audit pairs.csv --judge openai/some-model
    tare audit old.csv new.csv
    tare audit pairs.csv --verdicts recorded.csv
    """
    return tareweight.audit(data, new, **options)


@_add_shared_options
def calibrate(data: o.Data = None, **options: Any) -> Any:
    """Does the judge agree with human raters, and does it catch the failures?

    \b
    tare calibrate graded.xlsx
    tare calibrate outputs.jsonl --labels labels.csv
    """
    return tareweight.calibrate(data, **options)


@_add_shared_options
def tune(
    data: o.Data = None,
    judge: Annotated[
        list[str] | None, Option(metavar="MODEL", help="A candidate, as provider/name. Repeat it for each.")
    ] = None,
    rewrite_with: Annotated[
        str | None,
        Option(metavar="MODEL", help="Also revise the rubric from disagreements, with this model."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write a config with the best judge.")
    ] = None,
    cheapest: Annotated[
        bool, Option("--cheapest", help="Audit and write the cheapest good judge instead.")
    ] = False,
    **options: Any,
) -> Any:
    """Which judge agrees best with my labels, and what is the cheapest good one?

    \b
    tare tune graded.csv --judge openai/small --judge openai/large -o tuned.yaml
    tare tune pairs.csv --verdicts recorded.csv
    """
    # --no-judge arrives as `judge=False`, and also sets the config's `candidates` aside.
    judges: dict[str, Any] = {"candidates": judge or None}
    if isinstance(judge, bool):
        judges = {"judge": False, "candidates": []}
    return tareweight.tune(
        data, rewrite_with=rewrite_with, output=output, cheapest=cheapest, **judges, **options
    )


@_add_shared_options
def run(
    data: o.Files = None,
    baseline: Annotated[
        str | None, Option(metavar="RUN", help="A run's id, last, or a saved baseline.")
    ] = None,
    save_baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Write this run as a baseline.")
    ] = None,
    sample: Annotated[
        float | None, Option(metavar="SHARE", help="The share to judge: 0.2 by default.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Report each value of this column as a slice.")
    ] = None,
    **options: Any,
) -> Any:
    """How good are these outputs, at what cost, and may they ship?

    \b
    tare run outputs.jsonl
    tare run outputs.jsonl --baseline last --junit tare.xml
    """
    return tareweight.run(
        _unwrap_single_file(data),
        baseline=baseline,
        save_baseline=save_baseline,
        sample=sample,
        by=by or None,
        **options,
    )


@_add_shared_options
def compare(
    data: o.Data = None,
    new: o.New = None,
    old: Annotated[
        str | None, Option(metavar="NAME", help="Which of two systems in one file is the old one.")
    ] = None,
    **options: Any,
) -> Any:
    """Is the new one (b) better than the old (a)?

    \b
    tare compare old.csv new.csv
    tare compare pairs.csv --verdicts recorded.csv
    """
    return tareweight.compare(data, new, old=old, **options)


@_add_shared_options
def rank(
    data: o.Files = None,
    top: Annotated[int | None, Option(metavar="K", help="How many to find: 3 by default.")] = None,
    **options: Any,
) -> Any:
    """Which of my systems are the best K?

    \b
    tare rank variants.jsonl --top 3
    tare rank battles.csv
    """
    return tareweight.rank(_unwrap_single_file(data), top=top, **options)


def _unwrap_single_file(files: list[str] | None) -> list[str] | str | None:
    return files[0] if files and len(files) == 1 else files or None
