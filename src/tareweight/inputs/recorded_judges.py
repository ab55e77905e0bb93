"""Selection among the judges whose verdicts a file records."""

from collections.abc import Collection, Iterator

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.errors import suggest_closest_match
from tareweight.inputs.batches import SourceContext
from tareweight.inputs.values import format_for_error


def iter_recorded_names(judge: Judge) -> Iterator[str]:
    """Yield the `recorded_by` of a judge block and of its members."""
    if judge.recorded_by:
        yield judge.recorded_by
    for member in judge.members:
        yield from iter_recorded_names(member)


def get_configured_judges(config: Config) -> set[str]:
    """Return every recorded judge that the config names."""
    names = {name for judge in config.judges.values() for name in iter_recorded_names(judge)}
    return names | {config.recorded_by} if config.recorded_by else names


def find_judge(name: str, judges: Collection[str]) -> str | None:
    """Return the file's spelling of `name`, ignoring case unless there is an exact match."""
    matches = sorted(judge for judge in judges if judge.casefold() == name.casefold())
    return name if name in matches else next(iter(matches), None)


def require_judge(name: str, judges: Collection[str], context: SourceContext) -> str:
    if (judge := find_judge(name, judges)) is None:
        hint = suggest_closest_match(name, _escape_names(judges))
        raise context.make_error(f"there are no verdicts by {format_for_error(name)}. {hint}")
    return judge


def require_only_judge(judges: Collection[str], context: SourceContext) -> str:
    if len(judges) > 1:
        raise context.make_ambiguity_error(
            f"the file contains verdicts of {len(judges)} judges: {', '.join(_escape_names(judges))}. "
            "Choose one with --recorded-by NAME, or `recorded_by` in tare.yaml",
            "recorded_by",
            sorted(judges),
        )
    return next(iter(judges))


def _escape_names(judges: Collection[str]) -> list[str]:
    return [format_for_error(name)[1:-1] for name in sorted(judges)[:20]]
