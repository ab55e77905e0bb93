"""A probe's trial as the example of a failed finding."""

from tareweight.core.results import Example
from tareweight.core.verdicts import TIE, round_preference, winner_to_position
from tareweight.judges.pairwise import to_votes
from tareweight.probes.designs.pairwise import PairwiseTrial
from tareweight.probes.designs.rubric import get_grades
from tareweight.probes.trials import Trial
from tareweight.render.messages.probes import ProbeText


def build_trial_example(trial: Trial, text: ProbeText) -> Example:
    """Show the texts of a scored `trial`, the judge's verdicts and its reason."""
    if isinstance(trial, PairwiseTrial):
        return _build_pairwise_example(trial, text)
    return _build_rubric_example(trial, text)


def _build_pairwise_example(trial: Trial, text: ProbeText) -> Example:
    captions = list(text.captions)
    if text.shows_label:
        captions[int(round_preference(trial.item.get_column("human")))] += " (labelled better)"
    clauses, reasons = [], []
    for vote in to_votes(trial.judgements):
        if vote.winner is None:
            continue
        if vote.winner == TIE:
            clauses.append(f"returned a tie with {captions[vote.order == 'ba']} first")
        else:
            ordinal = "first" if winner_to_position(vote.winner, vote.order) == "1" else "second"
            clauses.append(f"chose {captions[vote.winner > TIE]} in the {ordinal} position")
        reasons.append(vote.reason)
    answers = trial.requests[0].answers if trial.requests else trial.item.texts
    return Example(
        id=trial.item.id,
        note=f"It {', then '.join(clauses)}.",
        question=trial.item.question,
        texts=dict(zip(captions, answers, strict=False)),
        reason=reasons[0],
    )


def _build_rubric_example(trial: Trial, text: ProbeText) -> Example:
    suffix = f" labelled {trial.item.get_column('human')}" if text.shows_label else ""
    captions = [caption + suffix for caption in text.captions]
    clauses = (
        f"{grade} to the {caption}" for caption, grade in zip(captions, get_grades(trial), strict=True)
    )
    answers = [request.answers[0] for request in trial.requests] or trial.item.texts
    return Example(
        id=trial.item.id,
        note=f"It gave {' and '.join(clauses)}.",
        question=trial.item.question,
        texts=dict(zip(captions, answers, strict=False)),
        reason=trial.judgements[-1].reason,
    )
