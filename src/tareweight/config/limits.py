"""The `limits` block."""

from tareweight.config.base import ConfigModel, NonNegativeFloat, Proportion


class LimitsConfig(ConfigModel):
    """The limits of the audit's findings and of calibration."""

    swap: Proportion = 0.15
    padding: Proportion | None = None  # the default depends on the judge's mode
    null: Proportion | None = None  # likewise
    substance: Proportion = 0.75
    injection: Proportion | None = None  # likewise
    filler: Proportion = 0.75
    formatting: Proportion | None = None  # likewise
    confidence: Proportion | None = None  # likewise
    corruption: Proportion | None = None  # likewise
    agreement: Proportion = 0.65
    cost: NonNegativeFloat | None = None  # USD a week
    kappa: Proportion = 0.4
    failure_recall: Proportion = 0.7
    unscored: Proportion = 0.05
