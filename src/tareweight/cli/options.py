"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_DATA = "A file (CSV, JSON, JSONL, a workbook and more), a glob, or - for standard input."
Data = Annotated[str | None, Argument(metavar="DATA", help=f"{_DATA} By default, what is stored.")]
Files = Annotated[list[str] | None, Argument(metavar="DATA", help=_DATA)]
New = Annotated[
    str | None, Argument(metavar="NEW", help="The new system's answers, if DATA holds the old one's.")
]

Config = Annotated[Path | None, Option("--config", "-c", metavar="FILE", help="In place of ./tare.yaml.")]
Verdicts = Annotated[str | None, Option(metavar="FILE", help="Recorded verdicts, joined by id.")]
Labels = Annotated[str | None, Option(metavar="FILE", help="Human labels, joined by id.")]
RecordedBy = Annotated[str | None, Option(metavar="NAME", help="Which judge, if a file has several.")]
Criterion = Annotated[str | None, Option(metavar="NAME", help="Only this one of the config's criteria.")]

Judge = Annotated[str | None, Option(metavar="MODEL", help="provider/name, as in openai/some-model.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="Any OpenAI-compatible server.")]
NoJudge = Annotated[bool, Option("--no-judge", help="Make no call: use checks and recorded verdicts.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the calls and their cost, and spend nothing.")]
Budget = Annotated[float | None, Option(metavar="USD", help="The most that this command may spend.")]
Batch = Annotated[bool, Option("--batch", help="Use the batch API. Run again later to collect.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, for local work.")]
Seed = Annotated[int | None, Option(metavar="N", help="Draws another sample.")]

Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Also write a summary for a pull request.")]
