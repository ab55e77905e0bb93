"""What earlier calibrations judged and showed. A judge may since have been tuned to those disagreements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from msgspec import Struct, json

from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.signature import JudgeSignature
from tareweight.metrics.calibration import MIN_FAIL_COUNT, MIN_LABEL_COUNT

if TYPE_CHECKING:
    from tareweight.store.project import Store


class LabelTarget(Struct, frozen=True):
    """How many labels in all a calibration needs, and how many of them must be fails."""

    label_count: int = MIN_LABEL_COUNT
    fail_count: int = MIN_FAIL_COUNT


class AgreementSnapshot(Struct, omit_defaults=True):
    """Whether the judge agreed on each item, by key. The field names are part of the store's format."""

    signature: str | None  # None where nothing identifies the judge
    agreed: dict[int, bool]
    criterion: str = DEFAULT_CRITERION
    definition: str | None = None  # a digest of the rubric, prompt and function; None in format 1
    is_pairwise: bool | None = None
    target: LabelTarget = LabelTarget()

    def is_other_judge(self, other: "AgreementSnapshot") -> bool:
        if self.definition and other.definition and self.definition != other.definition:
            return True  # a function's source is not in the signature's text
        if self.signature or other.signature:
            return self.signature != other.signature
        return any(other.agreed.get(key, agreed) != agreed for key, agreed in self.agreed.items())

    def encode(self) -> bytes:
        return json.encode(self)


class TuningSnapshot(Struct, omit_defaults=True):
    """The labels that `tare tune` fitted judges to. The field names are part of the store's format."""

    criterion: str
    tuned_keys: list[int] = []
    held_out_errors: dict[str, list[int]] = {}  # by `compute_unversioned_id`; empty where they passed
    base_definition: str | None = None  # of the judge that --rewrite-with revised
    shown_keys: list[int] = []  # the disagreements in the writer's prompt
    seen_keys: list[int] = []  # the items that those were drawn from

    def encode(self) -> bytes:
        return json.encode(self)


@dataclass(frozen=True)
class CalibrationHistory:
    previous_agreement: dict[int, bool]  # of the latest other judge
    shown_keys: set[int]  # the disagreements of every other judge
    shown_before_edit: set[int]  # the disagreements shown before the current definition was first calibrated
    labeled_before_edit: set[int]  # every item of those calibrations


def load_snapshots(store: "Store | None", criterion: str = DEFAULT_CRITERION) -> list[AgreementSnapshot]:
    """Return the snapshot of every valid calibration of `criterion`, newest first."""
    encoded_snapshots = store.results.iter_snapshots("calibrate") if store else ()
    snapshots = (json.decode(encoded, type=AgreementSnapshot) for encoded in encoded_snapshots)
    return [snapshot for snapshot in snapshots if snapshot.criterion == criterion]


def compute_unversioned_id(signature: JudgeSignature) -> str:
    """Return a digest that is the same before and after the judge's first call."""
    return replace(signature, version=None, temperature=None).id


def load_tuning_exposures(
    store: "Store | None", criterion: str, signature: JudgeSignature
) -> list[AgreementSnapshot]:
    """Return what tuning fitted this judge to. An item that must count as wrong is a disagreement."""
    encoded_snapshots = store.results.iter_snapshots("tune") if store else ()
    decoded_snapshots = (json.decode(encoded, type=TuningSnapshot) for encoded in encoded_snapshots)
    tunings = [tuning for tuning in decoded_snapshots if tuning.criterion == criterion]
    exposures = [
        _build_exposure(tuning.seen_keys, tuning.shown_keys)
        for tuning in tunings
        if tuning.base_definition not in (None, signature.definition_id)
    ]
    judge_id = compute_unversioned_id(signature)
    latest = next((tuning for tuning in tunings if judge_id in tuning.held_out_errors), None)
    if latest and latest.held_out_errors[judge_id]:
        exposures.append(_build_exposure(latest.tuned_keys, latest.held_out_errors[judge_id]))
    return exposures


def _build_exposure(seen_keys: Sequence[int], wrong_keys: Sequence[int]) -> AgreementSnapshot:
    return AgreementSnapshot(None, dict.fromkeys(seen_keys, True) | dict.fromkeys(wrong_keys, False))


def load_label_target(store: "Store | None", criterion: str, *, is_pairwise: bool) -> LabelTarget:
    """Return what the latest calibration asked for, so that review gathers the same number."""
    snapshots = load_snapshots(store, criterion)
    return next((found.target for found in snapshots if found.is_pairwise == is_pairwise), LabelTarget())


def summarize_history(
    snapshots: Sequence[AgreementSnapshot], exposures: Sequence[AgreementSnapshot], current: AgreementSnapshot
) -> CalibrationHistory:
    related = [snapshot for snapshot in snapshots if not snapshot.agreed.keys().isdisjoint(current.agreed)]
    other_judges = [snapshot for snapshot in related if snapshot.is_other_judge(current)]
    before_edit = [*_list_before_edit(snapshots, current), *exposures]
    return CalibrationHistory(
        previous_agreement=other_judges[0].agreed if other_judges else {},
        shown_keys=_collect_disagreements(other_judges) & current.agreed.keys(),
        shown_before_edit=_collect_disagreements(before_edit) & current.agreed.keys(),
        labeled_before_edit={key for snapshot in before_edit for key in snapshot.agreed},
    )


def _list_before_edit(
    snapshots: Sequence[AgreementSnapshot], current: AgreementSnapshot
) -> list[AgreementSnapshot]:
    """A definition that was restored cannot have been tuned to what was shown after its first calibration."""
    if current.definition is None:
        return []
    earlier_snapshots = []
    for snapshot in reversed(snapshots):
        if snapshot.definition == current.definition or not snapshot.is_other_judge(current):
            break
        earlier_snapshots.append(snapshot)
    return earlier_snapshots


def _collect_disagreements(snapshots: Sequence[AgreementSnapshot]) -> set[int]:
    return {key for snapshot in snapshots for key, agreed in snapshot.agreed.items() if not agreed}
