"""The types of the public functions."""

import pytest

import tareweight as tw
from tareweight.api.options import EvaluationOptions
from tareweight.config.judge import Judge
from tareweight.config.models import Config


def test_every_config_key_is_a_typed_keyword():
    config_keys = {*Config.model_fields, *Judge.model_fields} - {
        "directory",
        "file",
        "criteria",
        "weight",
        "min_confidence",
    }
    other_keywords = {"config", "progress", "random_labels", "verdicts", "batch", "cluster"}
    assert set(EvaluationOptions.__annotations__) - other_keywords == config_keys


def test_a_misspelt_keyword_is_an_error_that_suggests_the_right_one():
    with pytest.raises(tw.InputError, match="Did you mean 'checks'"):
        tw.run([{"answer": "{}"}], chekcs=["json"])


@pytest.mark.parametrize("name", [name for name in tw.__all__ if name.islower()])
def test_public_functions_document_arguments_results_and_errors(name):
    assert all(section in getattr(tw, name).__doc__ for section in ("Args:", "Returns:", "Raises:"))
