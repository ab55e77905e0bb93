"""A recipe as a `judge` block, which every command takes."""

from collections.abc import Sequence
from typing import Any

from tareweight.config.judge import JUDGE_KIND_KEYS, Judge
from tareweight.config.judge_overrides import replace_judge
from tareweight.config.judge_settings import dump_judge_settings
from tareweight.core.scales import CategoricalScale
from tareweight.metrics.tuning.recipes import Recipe, Stage


def build_judge_block(
    recipe: Recipe, judges: Sequence[Judge], base: Judge, *, pools_orders: bool
) -> dict[str, Any]:
    """`judges` are the recipe's columns. `pools_orders` makes a lone pairwise judge a panel of one."""
    members = {
        column: _build_member(judges[column], recipe.pass_marks.get(column)) for column in recipe.members
    }
    if len(members) == 1 and not pools_orders:
        (block,) = members.values()
    else:
        shared = replace_judge(dump_judge_settings(base), False)
        members = {column: _exclude_inherited(member, shared) for column, member in members.items()}
        stages = [_build_stage(stage, members) for stage in recipe.stages]
        if len(stages) > 1:
            block = {"cascade": stages, **shared}
        else:
            block = {"panel": stages[0]["panel"] if len(members) > 1 else stages, **shared}
    return _sort_keys(block | _get_human_scale_settings(Judge.model_validate(block), base))


def list_steps(recipe: Recipe, judges: Sequence[Judge], *, pools_orders: bool) -> list[str]:
    pass_marks = {column: mark for column, mark in recipe.pass_marks.items() if column in recipe.members}
    is_taken = {
        "threshold": any(mark != judges[column].grade_scale.pass_at for column, mark in pass_marks.items()),
        "pooling": pools_orders and len(recipe.members) == 1,
        "panel": any(len(stage.weights) > 1 for stage in recipe.stages),
        "cascade": len(recipe.stages) > 1,
    }
    return [step for step, taken in is_taken.items() if taken]


def _build_member(judge: Judge, pass_mark: float | None) -> dict[str, Any]:
    settings = dump_judge_settings(judge)
    if pass_mark is None:
        return settings
    if isinstance(scale := judge.grade_scale, CategoricalScale) and not scale.is_pass_fail:
        return settings | {"pass_at": scale.labels[round(pass_mark) - 1]}
    return settings | {"pass_at": int(pass_mark) if pass_mark.is_integer() else pass_mark}


def _exclude_inherited(member: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """Leave out what a member has in common with its parent, unless its own scale changes the meaning."""
    if member.get("scale") != shared.get("scale"):
        return member
    return {key: value for key, value in member.items() if key not in shared or shared[key] != value}


def _build_stage(stage: Stage, members: dict[int, dict[str, Any]]) -> dict[str, Any]:
    has_weights = len(set(stage.weights.values())) > 1
    blocks = [
        _sort_keys(members[column] | ({"weight": weight} if has_weights else {}))
        for column, weight in stage.weights.items()
    ]
    return {"panel": blocks} if len(blocks) > 1 else blocks[0]


def _get_human_scale_settings(tuned: Judge, base: Judge) -> dict[str, Any]:
    """Labels follow the judge's scale and pass mark by default, and tuning must not change their meaning."""
    scales = (base.human_grade_scale, base.human_numeric_scale)
    if (tuned.human_grade_scale, tuned.human_numeric_scale) == scales:
        return {}
    if isinstance(scale := base.human_grade_scale, CategoricalScale) and not scale.is_pass_fail:
        return {"human_scale": list(scale.labels), "human_pass_at": scale.labels[scale.pass_index]}
    return {"human_scale": scale.name, "human_pass_at": base.human_numeric_scale.pass_at}


def _sort_keys(block: dict[str, Any]) -> dict[str, Any]:
    """Put who judges first."""
    return dict(sorted(block.items(), key=lambda entry: entry[0] not in JUDGE_KIND_KEYS))
