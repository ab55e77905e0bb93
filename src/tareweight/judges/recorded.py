"""Verdicts that a data file holds, as an evaluator."""

from collections.abc import Sequence

from msgspec.structs import replace

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.items import Item, Pair, RecordedVerdict
from tareweight.core.judgements import Judgement, make_recorded_judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.scales import AnyScale, NumericScale
from tareweight.core.signature import JudgeSignature
from tareweight.core.usage import Usage
from tareweight.core.verdicts import Grade, Order, Value, round_preference, winner_to_position
from tareweight.judges.signatures import build_signature


class RecordedEvaluator:
    """Looks up the verdicts of `recorded_by`. It cannot judge altered answers, so it cannot be locked."""

    is_lockable = False
    is_budget_exhausted = False
    batch_discount: float | None = None
    versions: frozenset[str] = frozenset()

    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    def get_signature(self, criterion: Criterion) -> JudgeSignature:
        return build_signature(self._judge, criterion, None)

    def judge_requests(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Judgement]:
        return [self._find_judgement(criterion.scale, request) for request in requests]

    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        return Usage()

    def get_warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        """Recorded verdicts have no resources to release."""

    def _find_judgement(self, scale: AnyScale, request: JudgeRequest) -> Judgement:
        item = request.item
        judgement = None
        if record := (item.recorded or {}).get(self._judge.name):
            texts = get_original_texts(item)
            if request.answers == texts:
                judgement = _convert_grade(record, scale) if len(texts) == 1 else _convert_vote(record, "ab")
            elif request.answers == texts[::-1]:
                judgement = _convert_vote(record, "ba")
        if judgement is None:
            return Judgement(error=ErrorCode.NOT_RECORDED, error_argument=self._judge.name)
        price = self._judge.price
        return replace(judgement, cost=price.call if price else None)


def get_original_texts(item: Item) -> tuple[str, ...]:
    """Return the item's answers, or placeholders for them where the file holds only verdicts."""
    return item.texts or (("a", "b") if isinstance(item, Pair) else ("a",))


def _convert_grade(record: RecordedVerdict, scale: AnyScale) -> Judgement | None:
    grade = record.verdict
    if grade is None:
        return make_recorded_judgement(None, record.reason, record.cause) if record.cause else None
    probabilities: dict[Value, float] = {
        value: probability
        for text, probability in (record.probabilities or {}).items()
        if (value := scale.parse_value(text)) is not None
    }
    return Judgement(_apply_pass_mark(grade, scale), record.reason, probabilities=probabilities or None)


def _apply_pass_mark(grade: Grade, scale: AnyScale) -> Value:
    """The file was read with the config's pass mark, and a member may have its own."""
    if grade.label is not None:
        return scale.parse_value(grade.label) or grade
    return (
        scale.to_grade(grade.score) if isinstance(scale, NumericScale) and grade.score is not None else grade
    )


def _convert_vote(record: RecordedVerdict, order: Order) -> Judgement | None:
    if (vote := next((vote for vote in record.votes if vote.order == order), None)) is None:
        return None
    if vote.winner is None:
        return make_recorded_judgement(None, vote.reason, vote.cause or ErrorCode.NO_VERDICT.format_cause())
    return Judgement(winner_to_position(round_preference(vote.winner), order), vote.reason)
