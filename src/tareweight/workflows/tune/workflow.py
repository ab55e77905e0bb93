"""The steps of `tare tune`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Final

from tareweight.config.judge import Judge
from tareweight.config.judge_overrides import replace_judge, to_judge_settings
from tareweight.core.criteria import Criterion
from tareweight.core.errors import InputError
from tareweight.core.items import Pair
from tareweight.core.judgements import Judgement
from tareweight.core.results import Plan, generate_result_id
from tareweight.core.signature import JudgeSignature
from tareweight.core.usage import Usage
from tareweight.core.verdicts import TIE
from tareweight.judges.completion import complete_text
from tareweight.metrics.calibration import MIN_FAIL_COUNT, MIN_LABEL_COUNT
from tareweight.metrics.tuning.racing import list_round_sizes
from tareweight.render.messages import tune as messages
from tareweight.results.audit import AuditResult
from tareweight.results.calibrate import LabelShortfall
from tareweight.results.tune import TuneResult
from tareweight.workflows.audit.workflow import run_audit
from tareweight.workflows.context import CommandContext
from tareweight.workflows.labeling import attach_labels
from tareweight.workflows.loading import LoadedDataset, load_dataset, save_items_and_labels
from tareweight.workflows.tune.candidate_pool import CandidatePool
from tareweight.workflows.tune.candidates import Candidate, list_candidates
from tareweight.workflows.tune.exposure import build_tuning_snapshot, count_shown_disagreements
from tareweight.workflows.tune.result_builder import build_tune_result
from tareweight.workflows.tune.search import JudgeSearch
from tareweight.workflows.usage import build_plan, summarize_usage

MIN_CLASS_SIZE: Final = 5  # one for each fold
_WRITER_KEYS: Final = ("model", "base_url", "api_key_env", "headers", "price", "timeout")


def run_tuning(
    context: CommandContext,
    source: Any,
    *,
    verdicts: Any = None,
    labels: Any = None,
    base_url: str | None = None,
    rewrite_with: Any = None,
    audits_cheapest: bool = False,
) -> TuneResult | Plan:
    """Find the best judge among the config's candidates, and the cheapest that is as good as any one."""
    config = context.config

    def build_criterion(judge: Judge) -> Criterion:
        return dataset.build_criterion(config.model_copy(update={"judge": judge}))

    def get_signature(judge: Judge) -> JudgeSignature:
        return context.open_evaluator(judge).get_signature(build_criterion(judge))

    # 1. Load the labels and the candidates, and stop if the labels cannot tell judges apart.
    dataset = load_dataset(context, source, labels=labels, verdicts=verdicts, all_judges=True)
    candidates = list_candidates(config, dataset, base_url, has_verdicts_file=verdicts is not None)
    call_writer = _open_writer(context, rewrite_with, candidates, dataset) if rewrite_with else None
    labeled_items = [
        labeled
        for labeled in attach_labels(dataset, context.store, config)
        if labeled.item.human not in (None, TIE)
    ]
    pool = CandidatePool(labeled_items, config.seed, build_criterion, context.open_evaluator)
    if shortfall := _find_shortfall(pool, is_pairwise=dataset.kind is Pair):
        text = messages.describe_missing_labels(len(pool.items), shortfall, dataset.mode)
        if context.dry_run:
            return build_plan(Usage(), Usage(), warnings=[text.summary], next_steps=text.next_steps)
        return TuneResult(
            verdict="inconclusive", mode=dataset.mode, labels=len(pool.items), needed=shortfall, **vars(text)
        )
    for candidate in candidates:
        pool.add_candidate(candidate)
    if context.dry_run:
        return _plan_tuning(context, pool, dataset)
    save_items_and_labels(context.store, () if dataset.is_stored else dataset.items, config)

    # 2. Race the candidates, fit, revise and audit.
    def audit_judge(judge: Judge) -> AuditResult:
        audit = _audit_judge(context, judge, dataset)
        assert isinstance(audit, AuditResult)
        return audit

    search = JudgeSearch(pool, config, audit_judge, call_writer, not context.batch, audits_cheapest)
    search.find_judges()
    if len(search.errors) == len(candidates):
        raise next(iter(search.errors.values()))

    # 3. Report and store.
    result = build_tune_result(search, len(candidates), dataset.mode)
    errors = [
        messages.describe_error(candidates[column].name, error) for column, error in search.errors.items()
    ]
    warnings = [*dataset.warnings, *errors, *messages.list_warnings(result)]
    store, criterion_name = context.store, config.criterion_name
    if store and result.best and (best := Judge.model_validate(result.best.judge)).is_live:
        shown_count = count_shown_disagreements(store, pool, criterion_name, get_signature(best))
        warnings += [messages.describe_shown_disagreements(shown_count)] if shown_count else []
    cause_counts = sum((column.cause_counts for column in pool.columns), Counter[str]())
    result = replace(
        result, criterion=config.criterion, **summarize_usage(context.usage, cause_counts, warnings)
    )
    if store:
        snapshot = build_tuning_snapshot(search, criterion_name, get_signature)
        store.results.save(generate_result_id(), result.to_redacted(), snapshot.encode())
    return result


def _find_shortfall(pool: CandidatePool, *, is_pairwise: bool) -> LabelShortfall | None:
    """Return what a calibration would lack, if there is too little even to choose among judges."""
    pass_count = int(pool.labels.sum())
    fail_count = len(pool.items) - pass_count
    if len(pool.items) >= MIN_LABEL_COUNT and (is_pairwise or min(pass_count, fail_count) >= MIN_CLASS_SIZE):
        return None
    missing_fails = 0 if is_pairwise else max(MIN_FAIL_COUNT - fail_count, 0)
    missing_passes = 0 if is_pairwise else max(MIN_CLASS_SIZE - pass_count, 0)
    return LabelShortfall(
        labels=max(MIN_LABEL_COUNT - len(pool.items), missing_fails + missing_passes), fails=missing_fails
    )


def _audit_judge(context: CommandContext, judge: Judge, dataset: LoadedDataset[Any]) -> AuditResult | Plan:
    """The replies are cached for a later `tare audit`, but no lock entry or result is written."""
    return run_audit(context.select_judge(judge), replace(dataset, is_stored=True))


def _open_writer(
    context: CommandContext, setting: Any, candidates: Sequence[Candidate], dataset: LoadedDataset[Any]
) -> Callable[[str], Judgement]:
    models = [candidate.judge for candidate in candidates if candidate.judge.model]
    if not models:
        raise InputError("--rewrite-with revises a model's rubric, but no candidate is a model.")
    for judge in models:
        prompt = "\n".join(filter(None, judge.resolved_prompts[dataset.mode]))
        if getattr(judge.prompts, dataset.mode) and "{rubric}" not in prompt:
            raise InputError(
                f"--rewrite-with: the prompt of {judge.model} lacks {{rubric}}, "
                "so a revision would not reach it."
            )
    settings = to_judge_settings(setting)
    if isinstance(setting, str):  # a name alone shares the server of a candidate from its provider
        origin = to_judge_settings(next((judge for judge in models if judge.model == setting), models[0]))
        settings = {
            key: value for key, value in replace_judge(origin, setting).items() if key in _WRITER_KEYS
        }
    try:
        writer = Judge.model_validate(settings)
    except ValueError:
        writer = Judge()
    if not writer.model or writer.provider == "local":
        raise InputError(f"--rewrite-with expects a hosted model as provider/name, got {setting!r}.")
    return lambda prompt: complete_text(writer, context.open_judging_context(), prompt)


def _plan_tuning(context: CommandContext, pool: CandidatePool, dataset: LoadedDataset[Any]) -> Plan:
    """At first, one round for each live candidate. At most, all the labels and an audit for each."""
    initial = maximum = Usage()
    label_count = len(pool.items)
    first_size = label_count if context.batch or len(pool.columns) == 1 else list_round_sizes(label_count)[0]
    for column, verdicts in enumerate(pool.columns):
        if evaluator := verdicts.evaluator:
            initial += evaluator.estimate_usage(verdicts.criterion, pool.list_requests(column, first_size))
            maximum += evaluator.estimate_usage(verdicts.criterion, pool.list_requests(column, label_count))
            plan = _audit_judge(context, verdicts.candidate.judge, dataset)
            assert isinstance(plan, Plan)
            maximum += Usage(
                plan.most_calls, plan.most_cost or 0.0, plan.most_calls * (plan.most_cost is None)
            )
    return build_plan(initial, maximum, warnings=dataset.warnings, next_steps=[])
