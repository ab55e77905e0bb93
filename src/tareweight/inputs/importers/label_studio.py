"""Label Studio's JSON export: one record for each annotation, or for each task without annotations."""

from collections.abc import Iterable

from tareweight.core.formatting import format_list
from tareweight.inputs.aliases import normalize_header, resolve_field_name
from tareweight.inputs.batches import Record, SourceContext
from tareweight.inputs.importers.common import drop_empty_columns, expand_by_judge, to_extra_columns
from tareweight.inputs.parsers.label_words import is_label
from tareweight.inputs.values import format_for_error, get_nested, to_text

_LABEL_CONTROL_TYPES = ("choices", "rating", "number", "selected")


def matches_document(document: Record) -> bool:
    return type(document.get("data")) is dict and type(document.get("annotations")) is list


def convert_documents(documents: Iterable[Record], context: SourceContext) -> list[Record]:
    annotations = [(task, annotation) for task in documents for annotation in _get_annotations(task)]
    control_values = [_get_control_values(annotation) for _, annotation in annotations]
    controls = _map_controls(control_values, context)
    entries = []
    for (task, annotation), values in zip(annotations, control_values, strict=True):
        other_values = {name: value for name, value in values.items() if name not in controls}
        record = _convert_task(task, annotation) | to_extra_columns(other_values, "choice")
        for control, suffix in controls.items():
            header = context.config.columns.get(f"human{suffix}") or f"human{suffix}"
            record[header] = values.get(control)
        verdicts = {}
        for prediction in _get_predictions(task):
            predicted = _get_control_values(prediction)
            if columns := {
                f"verdict{controls[name]}": predicted[name] for name in predicted.keys() & controls
            }:
                verdicts[_get_model_version(prediction)] = columns
        entries.append((record | {"rater": _get_rater(annotation) or None}, verdicts))
    if any(task.get("predictions") and not _get_predictions(task) for task, _ in annotations):
        context.add_warning("some predictions were exported as ids without their content, and are not read")
    return drop_empty_columns(expand_by_judge(entries, context), required_columns=())


def _map_controls(control_values: list[Record], context: SourceContext) -> dict[str, str]:
    """Return the suffix of each label control's columns: `_NAME` if it is named after a criterion."""
    criteria = set(map(normalize_header, context.config.criteria))
    if names := {name for values in control_values for name in values if normalize_header(name) in criteria}:
        return {name: f"_{name}" for name in names}
    control = _select_label_control(control_values, context)
    return {control: ""} if control else {}


def _get_rater(annotation: Record) -> str:
    user = annotation.get("completed_by")
    return to_text((user.get("email") or user.get("id")) if type(user) is dict else user)


def _get_annotations(task: Record) -> list[Record]:
    """Return each rater's last annotation that was not cancelled, or one empty annotation."""
    annotations = task.get("annotations") or []
    latest = {
        _get_rater(annotation): annotation
        for annotation in annotations
        if not annotation.get("was_cancelled")
    }
    return list(latest.values()) or [{}]


def _get_predictions(task: Record) -> list[Record]:
    """An export may list only ids, and nest the content in the annotations that started from it."""
    nested_predictions = [annotation.get("prediction") for annotation in task.get("annotations") or []]
    predictions = (*nested_predictions, *(task.get("predictions") or []))
    return [prediction for prediction in predictions if type(prediction) is dict and prediction]


def _get_model_version(prediction: Record) -> str:
    return to_text(prediction.get("model_version")) or "predictions"


def _get_control_values(annotation: Record) -> Record:
    """Return the value of each control that can hold a label, by control name."""
    values = {}
    for result in annotation.get("result") or []:
        for control_type in _LABEL_CONTROL_TYPES:
            if (value := get_nested(result, "value", control_type)) is not None:
                values[result["from_name"]] = value[0] if type(value) is list and len(value) == 1 else value
    return values


def _select_label_control(control_values: list[Record], context: SourceContext) -> str | None:
    controls = list(dict.fromkeys(name for values in control_values for name in values))
    configured_name = context.config.columns.get("human")
    if configured_name in (*controls, ""):
        return configured_name or None
    label_controls = [
        name
        for name in controls
        if all(is_label(to_text(values[name])) for values in control_values if name in values)
    ]
    candidates = label_controls or controls
    if len(candidates) > 1:
        quoted_names = [format_for_error(name) for name in candidates]
        raise context.make_error(
            f"{format_list(quoted_names)} could each be the label. "
            f"Choose in tare.yaml, as in `columns: {{human: {quoted_names[0]}}}`"
        )
    return candidates[0] if candidates else None


def _convert_task(task: Record, annotation: Record) -> Record:
    record: Record = dict(task["data"])
    fields = set(map(resolve_field_name, record))
    if "id" not in fields:
        record["id"] = task.get("id")
    results = annotation.get("result") or []
    if messages := [message for result in results if (message := get_nested(result, "value", "chatmessage"))]:
        record["messages"] = messages
    elif "text" in record and fields.isdisjoint(("answer", "answer_a", "messages")):
        record["answer"] = record["text"]  # the field name in Label Studio's built-in templates
    return record
