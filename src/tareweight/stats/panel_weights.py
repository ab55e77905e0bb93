"""Forward selection of a panel's members, with non-negative ridge weights."""

from typing import Final

import numpy as np

from tareweight.stats.intervals import FloatArray

RIDGE_OBSERVATIONS: Final = 50.0  # the penalty, in labels' worth of evidence for a weight of zero


def fit_panel_weights(
    votes: FloatArray, labels: FloatArray, weights: FloatArray, max_size: int
) -> FloatArray:
    """Return a weight for each column of `votes`, of which at most `max_size` are positive and the rest 0.

    Each step adds the member that most reduces the ridge loss (Hoerl and Kennard, 1970) of predicting
    `labels`, among those that leave every weight positive. `votes` and `labels` range from 0 to 1.
    """
    signals = np.nan_to_num(2 * votes - 1)
    weighted_signals = signals * weights[:, None]
    gram = weighted_signals.T @ signals + RIDGE_OBSERVATIONS * np.eye(signals.shape[1])
    covariances = weighted_signals.T @ (2 * labels - 1)
    members: list[int] = []
    panel_weights = np.zeros(signals.shape[1])
    for _ in range(min(max_size, signals.shape[1])):
        panels = np.array([[*members, other] for other in range(signals.shape[1]) if other not in members])
        targets = covariances[panels]
        solutions = np.linalg.solve(gram[panels[:, :, None], panels[:, None, :]], targets[..., None])[..., 0]
        gains = np.where((solutions > 0).all(axis=1), (solutions * targets).sum(axis=1), -np.inf)
        if not np.isfinite(gains[best := int(gains.argmax())]):
            break
        members = panels[best].tolist()
        panel_weights[members] = solutions[best]
    return panel_weights
