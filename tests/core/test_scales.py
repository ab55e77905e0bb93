import pytest

from tareweight.core.scales import PASS_FAIL, CategoricalScale, NumericScale, PreferenceScale
from tareweight.core.verdicts import Grade

GRADE_SCALES = [
    PASS_FAIL,
    CategoricalScale(("wrong", "partial", "correct"), pass_index=1),
    NumericScale(1, 10, pass_at=7),
    NumericScale(0, 1, pass_at=0.7),
    NumericScale(0, 100, pass_at=50),
]


@pytest.mark.parametrize("scale", GRADE_SCALES, ids=lambda scale: scale.name)
def test_values_round_trip_through_text_and_ascend_from_fail_to_pass(scale):
    assert [scale.parse_value(str(grade.to_cell()).upper()) for grade in scale.values] == list(scale.values)
    scores = [scale.to_score(grade) for grade in scale.values]
    passes = [scale.is_passing(grade) for grade in scale.values]
    assert (scores[0], scores[-1], passes[0], passes[-1]) == (0, 1, False, True)
    assert (scores, passes) == (sorted(set(scores)), sorted(passes))


@pytest.mark.parametrize("text", ["0", "10.5", "nan", "inf", "seven", ""])
def test_text_outside_a_numeric_scale_has_no_value(text):
    assert NumericScale(1, 10, pass_at=7).parse_value(text) is None


def test_the_pass_mark_itself_passes():
    assert NumericScale(0, 1, pass_at=0.7).values[7] == Grade(True, 0.7)


def test_a_forced_choice_has_no_tie():
    assert (PreferenceScale().parse_value("TIE"), PreferenceScale(False).parse_value("TIE")) == ("tie", None)
