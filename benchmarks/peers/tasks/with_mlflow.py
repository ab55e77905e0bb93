"""MLflow's `genai.evaluate`, with a judge from `make_judge`, or with three function scorers."""

import json
import re

import mlflow
from mlflow.genai import make_judge, scorer
from task_inputs import rows, settings


@scorer
def is_json(outputs):
    try:
        json.loads(outputs)
    except ValueError:
        return False
    return True


@scorer
def contains_keyword(outputs):
    return settings.contains in outputs


@scorer
def matches_regex(outputs):
    return bool(re.search(settings.regex, outputs))


if settings.judged:
    instructions = settings.rubric + "\nQuestion: {{ inputs }}\nAnswer: {{ outputs }}"
    scorers = [
        make_judge("rubric", instructions, model=f"openai:/{settings.model}", feedback_value_type=bool)
    ]
else:
    scorers = [is_json, contains_keyword, matches_regex]

data = [{"inputs": {"question": row["question"]}, "outputs": row["answer"]} for row in rows]
table = mlflow.genai.evaluate(data=data, scorers=scorers).result_df
print(int(table[[f"{each.name}/value" for each in scorers]].eq(True).all(axis=1).sum()))
