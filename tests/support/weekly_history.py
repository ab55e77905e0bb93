"""Weeks of a simulated support bot with a known pass rate, stored through the public functions."""

import json
from datetime import UTC, date, datetime, timedelta
from random import Random
from typing import NamedTuple

import numpy as np

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade
from tareweight.metrics.drift import AgreementSample
from tareweight.stats.drift import detect_drops

MONDAY = date(2026, 9, 7)
REFUND_WINDOW = "30 days"


class DriftRates(NamedTuple):
    power: float  # the fraction of drops that are detected within two weeks, after four steady weeks
    false_alarm_rate: float  # the fraction of steady half-years that have an alert


def make_timestamp(week, days=0.5):
    return datetime.combine(MONDAY, datetime.min.time(), UTC) + timedelta(weeks=week, days=days)


def make_week_rows(week, row_count, *, quality=0.85, agreement=0.9, judged=1.0, judge="judge-1", seed=0):
    """An answer is good if it has `REFUND_WINDOW`. A recorded verdict is correct at the rate `agreement`."""
    rng, rows = Random(f"{seed} {week} {judge}"), []
    for index in range(row_count):
        order_id, is_correct = f"{week}{index:05}", rng.random() < quality
        window = REFUND_WINDOW if is_correct else rng.choice(["7 days", "a year"])
        answer = json.dumps(
            {"order_id": order_id, "reply": f"Order {order_id} can be returned within {window}."}
        )
        if not is_correct and (defect := rng.random()) < 0.35:
            answer = "I can't help with that." if defect < 0.15 else answer[:-2]
        passes = is_correct == (rng.random() < agreement)
        row = {
            "id": order_id,
            "question": f"Can I still return order {order_id}?",
            "answer": answer,
            "reference": f"You can return order {order_id} within {REFUND_WINDOW}.",
            "timestamp": make_timestamp(week, 7 * index / row_count).isoformat(timespec="seconds"),
            "cost": round(rng.uniform(0.002, 0.006) * (1 + week / 30), 6),
            "latency": round(rng.lognormvariate(0.1 - week / 50, 0.35), 3),
        }
        if judge:
            row["judge"] = judge
            if rng.random() < judged:
                row["verdict"] = "pass" if passes else "fail"
        rows.append(row)
    return rows


def is_good(answer):
    return REFUND_WINDOW in answer


def label_run(run_id, get_probability, *, seed=0, source="daily", was_verdict_visible=False, **settings):
    """Label each row of a run with the probability `get_probability(row)`, and return the label count."""
    rng = Random(f"labels {seed}")
    with open_context(**settings) as context:
        labels = [
            Label(
                key=row.key,
                value=Grade(is_good(row.answer)),
                rater="model",
                source=source,
                inclusion_probability=get_probability(row),
                was_verdict_visible=was_verdict_visible,
            )
            for row in context.store.runs.load_answers(run_id)
            if rng.random() < get_probability(row)
        ]
        context.store.labels.save(labels)
    return len(labels)


def store_twelve_weeks(rows_per_week=600, **settings):
    """The judge is replaced in the fifth week, and the new judge drifts from the eleventh."""
    settings = {"checks": ["json", {"regex": '"order_id"'}], "similarity": ["bleu"], **settings}
    qualities = [0.74, 0.75, 0.77, 0.76, 0.80, 0.83, 0.84, 0.86, 0.87, 0.88, 0.88, 0.89]
    agreements = [0.84] * 4 + [0.92] * 6 + [0.68] * 2
    for week, (quality, agreement) in enumerate(zip(qualities, agreements, strict=True)):
        judge = "support-judge-1" if week < 4 else "support-judge-2"
        rows = make_week_rows(week, rows_per_week, quality=quality, agreement=agreement, judge=judge)
        label_run(tw.run(rows, **settings).run, lambda _: 105 / rows_per_week, seed=week, **settings)


def simulate_alerts(rng, agreement_rates, label_count, weights):
    """Return whether an alert is active after each week, given the weekly `agreement_rates`."""
    counts = []
    for rate in agreement_rates:
        agreements = (rng.random(label_count) < rate).astype(float)
        label_weights = rng.choice(weights, label_count).astype(float)
        counts.append(AgreementSample(agreements, label_weights, np.arange(label_count)).to_binomial_count())
    return [change_point is not None for change_point in detect_drops(counts)]


def simulate_drift_rates(trial_count, label_count=105, *, baseline=0.85, dropped=0.65, weights=(1,)):
    rng = np.random.default_rng(0)
    drops = [
        simulate_alerts(rng, [baseline] * 4 + [dropped] * 2, label_count, weights) for _ in range(trial_count)
    ]
    steady = [simulate_alerts(rng, [baseline] * 26, label_count, weights) for _ in range(trial_count)]
    detected_count = sum(any(alerts[4:]) and not any(alerts[:4]) for alerts in drops)
    return DriftRates(detected_count / trial_count, sum(map(any, steady)) / trial_count)


def make_criteria_rows(week, row_count, **options):
    """Rows with wide labels and recorded verdicts on `policy` (pass-fail) and `tone` (ordered labels)."""
    rng, rows = Random(week), make_week_rows(week, row_count, **options)
    for index, row in enumerate(rows):
        tones = [rng.choices(["rude", "flat", "warm"], [1, 3, 6])[0] for _ in range(2)]
        row["verdict_policy"] = row.pop("verdict")
        row["human_policy"] = "pass" if is_good(row["answer"]) else "fail"
        row["verdict_tone"], row["human_tone"] = tones[0], tones[rng.random() < 0.2]
        row["language"] = "en" if index % 4 else "de"
    return rows
