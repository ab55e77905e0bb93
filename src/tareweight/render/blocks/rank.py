"""The layout of a ranking."""

from tareweight.core.results import Estimate
from tareweight.core.verdicts import TIE
from tareweight.render.blocks.compare import build_canary_blocks
from tareweight.render.view_models import Block, Cell, EstimateCell, TableBlock, TextBlock
from tareweight.results.rank import RankedSystem, RankResult

_BIAS_DESCRIPTIONS = {
    "position": "the answer shown first",
    "verbosity": "an answer twice as long",
    "formatting": "an answer with more Markdown",
}
_LEGEND = (
    "Strength is the log-odds of beating an average system, with its 95% interval and its battles. "
    "The raw rank is not adjusted for position, length or formatting."
)


def build_blocks(result: RankResult) -> list[Block]:
    if not result.systems:
        return build_canary_blocks(result.canaries)
    header = ("rank", "system", "strength", "range", f"in top {len(result.top)}", "raw rank")
    blocks: list[Block] = [TableBlock("Ranking", header, [_build_row(system) for system in result.systems])]
    bias_rows: list[tuple[Cell, ...]] = [
        (_BIAS_DESCRIPTIONS[name], EstimateCell(bias, limit=TIE))
        for name, bias in result.bias.items()
        if bias
    ]
    if bias_rows:
        blocks.append(TableBlock("Biases removed", ("at equal quality", "wins (50% is unbiased)"), bias_rows))
    basis_descriptions = {
        "live": f"{result.battles:,} of {result.available:,} possible verdicts were used.",
        "recorded": f"{result.battles:,} recorded verdicts were used.",
        "grades": f"Each answer's recorded grade decided {result.battles:,} battles.",
        "human": f"{result.battles:,} human votes were used.",
    }
    return [
        *blocks,
        TextBlock("Evidence", f"{basis_descriptions[result.basis]} {_LEGEND}"),
        *build_canary_blocks(result.canaries),
    ]


def _build_row(system: RankedSystem) -> tuple[Cell, ...]:
    best, worst = system.best_rank, system.worst_rank
    return (
        str(system.rank),
        system.name,
        EstimateCell(Estimate(system.strength, system.low, system.high, system.battles), "number", limit=0),
        str(best) if best == worst else f"{best} to {worst}",
        _format_probability(system.p_top),
        str(system.raw_rank),
    )


def _format_probability(probability: float) -> str:
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"
