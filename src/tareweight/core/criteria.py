"""What is graded, apart from who grades it."""

from dataclasses import dataclass
from typing import Final

from tareweight.core.scales import AnyScale, PreferenceScale
from tareweight.core.verdicts import Mode

DEFAULT_CRITERION: Final = ""  # the name of the only criterion in a config without `criteria`


@dataclass(frozen=True, kw_only=True)
class Criterion:
    name: str = DEFAULT_CRITERION
    rubric: str | None = None  # None selects the default rubric
    scale: AnyScale
    input_fields: tuple[str, ...] = ()  # the columns that the rubric and the user's prompts use
    evidence_fields: tuple[str, ...] = ()  # which of context, reference and messages the data has

    @property
    def mode(self) -> Mode:
        return "pairwise" if isinstance(self.scale, PreferenceScale) else "rubric"
