"""Inspect's `model_graded_qa`, on answers that a solver replays."""

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import solver
from task_inputs import rows, settings


@solver
def replay_answers():
    async def set_output(state, generate):
        state.output = ModelOutput.from_content("recorded", state.metadata["recorded"])
        return state

    return set_output


samples = [
    Sample(row["question"], target=settings.rubric, metadata={"recorded": row["answer"]}) for row in rows
]
(log,) = eval(
    Task(samples, solver=replay_answers(), scorer=model_graded_qa()),
    model=f"openai/{settings.model}",
    model_args={"responses_api": False},
    max_connections=settings.concurrency,
    display="none",
    score_display=False,
    log_realtime=False,
    log_samples=False,
    ctl_server=False,
)
(score,) = log.results.scores
print(round(score.metrics["accuracy"].value * score.scored_samples))
