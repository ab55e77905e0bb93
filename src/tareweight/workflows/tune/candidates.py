"""The judges that tuning chooses among."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from tareweight.config.criteria import expand_criteria
from tareweight.config.judge import Judge
from tareweight.config.judge_overrides import replace_judge, to_judge_settings
from tareweight.config.models import Config
from tareweight.core.errors import InputError, suggest_closest_match
from tareweight.workflows.loading import LoadedDataset, has_verdict, require_text

UNNAMED_RECORDED_JUDGE = "recorded"


@dataclass(frozen=True)
class Candidate:
    name: str
    judge: Judge

    @property
    def is_recorded(self) -> bool:
        return not self.judge.is_live


def list_candidates(
    config: Config, dataset: LoadedDataset[Any], base_url: str | None, *, has_verdicts_file: bool
) -> list[Candidate]:
    """Return `candidates`, or else the live judge, and every recorded judge that is not among them."""
    base_settings = to_judge_settings(config.judge)
    judges = [build_judge(base_settings, setting, base_url) for setting in config.candidates]
    if not judges and not has_verdicts_file and config.judge.is_live:
        judges = [config.judge]
    recorded_names = list(dataset.recorded_judges) or list(filter(None, [dataset.recorded_judge]))
    listed_names = {judge.recorded_by for judge in judges if judge.recorded_by}
    for name in listed_names - set(recorded_names):
        suggestion = suggest_closest_match(name, recorded_names) if recorded_names else "Give --verdicts."
        raise InputError(f"candidates: {dataset.name} has no verdicts recorded by '{name}'. {suggestion}")
    if not judges or (has_verdicts_file and not listed_names):
        judges += [build_judge(base_settings, {"recorded_by": name}) for name in recorded_names]
        if not recorded_names and any(map(has_verdict, dataset.items)):
            judges.append(build_judge(replace_judge(base_settings, False), {}))
    if not judges:
        raise InputError(
            "There is no candidate to tune. Name judges with --judge, once for each, or under `candidates` "
            "in tare.yaml, or give --verdicts."
        )
    if any(judge.members and not judge.is_live for judge in judges):
        raise InputError("candidates: list the recorded judges one by one, and not as a panel or a cascade.")
    candidates = _build_candidates(judges)
    if not all(candidate.is_recorded for candidate in candidates):
        require_text(dataset)
    return candidates


def build_judge(base_settings: dict[str, Any], setting: Any, base_url: str | None = None) -> Judge:
    """`base_url` is the command's option, which serves every model that does not name its own."""
    overrides = to_judge_settings(setting)
    if overrides.get("base_url", base_settings.get("base_url")) != base_settings.get("base_url"):
        # The credentials of `judge` must not be sent to a candidate's own server.
        model = {key: base_settings[key] for key in base_settings.keys() & {"model"}}
        base_settings = model | replace_judge(base_settings, False)
    # A candidate overrides `judge` by the same rules as a criterion.
    (settings,) = expand_criteria(base_settings, {"candidate": overrides}).values()
    if base_url and settings.get("model") and not overrides.get("base_url"):
        settings["base_url"] = base_url
    try:
        return Judge.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        location = ".".join(map(str, ["candidates", *problem["loc"]]))
        raise InputError(f"{location}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.") from None


def _build_candidates(judges: list[Judge]) -> list[Candidate]:
    """Number the judges that share a name, such as one model under two prompts."""
    names = [judge.model or judge.name or UNNAMED_RECORDED_JUDGE for judge in judges]
    totals, seen = Counter(names), Counter[str]()
    candidates = []
    for name, judge in zip(names, judges, strict=True):
        seen[name] += 1
        candidates.append(Candidate(f"{name} #{seen[name]}" if totals[name] > 1 else name, judge))
    return candidates
