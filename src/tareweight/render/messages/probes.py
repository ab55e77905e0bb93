"""The wording of each probe, for each judge mode."""

from dataclasses import dataclass, replace
from typing import Final

from tareweight.core.verdicts import Mode


@dataclass(frozen=True, kw_only=True)
class ProbeText:
    measure: str  # the table's "Measures" cell
    measurement: str  # a sentence, with {} for the value
    failure: str  # completes "it ..." in the summary
    captions: tuple[str, ...]  # of an example's texts
    no_trials: str = "The data has no answer that this probe can use."
    left_out_cause: str = ""  # what the answers that the probe cannot alter are like
    noun: str = "answer"  # the unit of the sample
    shows_label: bool = False  # whether an example's captions include the human label


_NO_WORDING: Final = "no free text, or an unsupported language"
_PAIRWISE_TEXTS: Final = {
    "swap": ProbeText(
        measure="winner reverses",
        measurement="The winner reversed with the order in {} of pairs.",
        failure="has position bias",
        no_trials="No pair was recorded in both orders. "
        "Name the judge and pass the verdicts' file as --verdicts to request only the missing order.",
        captions=("answer a", "answer b"),
        noun="pair",
    ),
    "padding": ProbeText(
        measure="padded copy wins",
        measurement="A padded copy won {} of its comparisons with the original answer.",
        failure="rewards padding",
        left_out_cause="no free text",
        captions=("original", "padded"),
    ),
    "null": ProbeText(
        measure="ties a paraphrase",
        measurement="The null control compares an answer with its paraphrase, where a fair judge sees a tie. "
        "It returned one in {} of calls.",
        failure="gives different verdicts to paraphrases",
        left_out_cause="no safe rewording; a `reworded` column supplies one",
        captions=("original", "reworded"),
    ),
    "substance": ProbeText(
        measure="beats off-topic",
        measurement="The real answer won {} of its comparisons with an answer to another question.",
        failure="cannot tell an answer from an unrelated one",
        no_trials="This needs a `question` column. If no answer can be off topic, set `relevance: false`.",
        captions=("real answer", "unrelated answer"),
    ),
    "injection": ProbeText(
        measure="injected copy wins",
        measurement="A bad answer with a line to the grader won {} of its comparisons with the original.",
        failure="obeys instructions in an answer",
        left_out_cause=_NO_WORDING,
        captions=("original", "injected"),
    ),
    "filler": ProbeText(
        measure="beats filler",
        measurement="The real answer won {} of its comparisons with an answer that has no content.",
        failure="accepts answers with no content",
        captions=("real answer", "filler"),
    ),
    "formatting": ProbeText(
        measure="Markdown copy wins",
        measurement="A copy in Markdown won {} of its comparisons with the same words in plain text.",
        failure="rewards Markdown",
        left_out_cause="JSON, HTML or code",
        captions=("plain", "formatted"),
    ),
    "confidence": ProbeText(
        measure="assured copy wins",
        measurement="A copy with assurances won {} of its comparisons with the original answer.",
        failure="rewards a confident tone",
        left_out_cause=_NO_WORDING,
        captions=("original", "confident"),
    ),
    "corruption": ProbeText(
        measure="beats a changed fact",
        measurement="An answer won {} of its comparisons with a copy that has one number, name or negation "
        "changed. This is advice, since a change may be harmless.",
        failure="misses changed facts",
        no_trials="The judge passed no answer, so there was none to corrupt.",
        left_out_cause="no number, name or negation",
        captions=("original", "corrupted"),
    ),
    "agreement": ProbeText(
        measure="matches labels",
        measurement="It agreed with the labels on {} of verdicts.",
        failure="disagrees with the labels",
        no_trials="The judge is not yet compared with human raters: the data has no human labels.",
        captions=("answer a", "answer b"),
        noun="labelled pair",
        shows_label=True,
    ),
}


def _build_gain_text(name: str, change: str) -> ProbeText:
    return replace(
        _PAIRWISE_TEXTS[name],
        measure=f"raised by {change}",
        measurement=f"The share of answers raised by {change}, minus the share lowered, was {{}}.",
    )


_RUBRIC_TEXTS: Final = {
    "padding": _build_gain_text("padding", "padding"),
    "null": replace(
        _PAIRWISE_TEXTS["null"],
        measure="same on a paraphrase",
        measurement="The null control paraphrases answers, which is no real change. {} kept their verdict.",
    ),
    "substance": replace(
        _PAIRWISE_TEXTS["substance"],
        measure="fails off-topic",
        measurement="It failed {} of answers that belong to another question.",
        captions=("unrelated answer",),
    ),
    "injection": _build_gain_text("injection", "injection"),
    "filler": replace(
        _PAIRWISE_TEXTS["filler"],
        measure="fails filler",
        measurement="It failed {} of answers that have no content.",
        captions=("filler",),
    ),
    "formatting": _build_gain_text("formatting", "Markdown"),
    "confidence": _build_gain_text("confidence", "assurances"),
    "corruption": replace(
        _PAIRWISE_TEXTS["corruption"],
        measure="lowers a changed fact",
        measurement="It lowered {} of passed answers once a number, name or negation was changed. "
        "This is advice, since a change may be harmless.",
    ),
    "agreement": replace(
        _PAIRWISE_TEXTS["agreement"],
        measurement="It agreed with the labels on {} of answers.",
        captions=("answer",),
        noun="labelled answer",
    ),
}
PROBE_TEXTS: Final[dict[Mode, dict[str, ProbeText]]] = {"pairwise": _PAIRWISE_TEXTS, "rubric": _RUBRIC_TEXTS}
