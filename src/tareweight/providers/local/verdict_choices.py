"""The words among which a local model chooses, and the verdict that their probabilities give."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from tareweight.core.scales import AnyScale, NumericScale, PreferenceScale


class VerdictChoices(NamedTuple):
    verdicts_by_word: dict[str, str]  # from the word that the model writes to the scale's own spelling
    is_numeric: bool

    def sum_probabilities(self, probabilities_by_word: Mapping[str, float]) -> dict[str, float]:
        probabilities = dict.fromkeys(self.verdicts_by_word.values(), 0.0)
        for word, probability in probabilities_by_word.items():
            probabilities[self.verdicts_by_word[word]] += probability
        return probabilities

    def select_verdict(self, probabilities: Mapping[str, float]) -> str:
        """Return the mode or, on a numeric scale, the median: the mass often spans several scores."""
        if not self.is_numeric:
            return max(probabilities, key=probabilities.__getitem__)
        scores = sorted(probabilities, key=float)
        cumulative = accumulate(probabilities[score] for score in scores)
        return next(score for score, total in zip(scores, cumulative, strict=True) if total >= 0.5)


def build_verdict_choices(scale: AnyScale, verdict_map: Mapping[str, str]) -> VerdictChoices:
    """Offer the words of `verdict_map` that are on `scale`, and the scale's own for values that it omits."""
    verdicts_by_word = {
        word: target.upper() for word, target in verdict_map.items() if scale.parse_value(target) is not None
    }
    mapped_verdicts = set(verdicts_by_word.values())
    for verdict in _list_verdicts(scale):
        if verdict not in mapped_verdicts:
            verdicts_by_word.setdefault(verdict, verdict)
    return VerdictChoices(verdicts_by_word, isinstance(scale, NumericScale))


def _list_verdicts(scale: AnyScale) -> list[str]:
    """Return the values of `scale` as the default prompts spell them."""
    if isinstance(scale, PreferenceScale):
        return [position.upper() for position in scale.values]
    if isinstance(scale, NumericScale):
        return [f"{grade.score:g}" for grade in scale.values]
    return [label.upper() for label in reversed(scale.labels)]
