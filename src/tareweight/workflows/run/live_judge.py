"""The judge that a run calls for one criterion."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial

from tareweight.config.models import Config
from tareweight.core.criteria import Criterion
from tareweight.core.protocols import Evaluator
from tareweight.core.signature import JudgeSignature
from tareweight.core.usage import Usage
from tareweight.metrics.certification import Certification, CertificationProblem
from tareweight.probes.perturbations.padding import can_pad_answer
from tareweight.workflows.certification import get_certification
from tareweight.workflows.run.canaries import CANDIDATE_ROW_COUNT, Canary, sample_items
from tareweight.workflows.run.generated_canaries import make_canaries
from tareweight.workflows.run.scored_dataset import ScoredDataset

PADDING_SAMPLE_SIZE = 2000


@dataclass
class LiveJudge:
    config: Config  # with this criterion selected
    criterion: Criterion
    scored: ScoredDataset
    evaluator: Evaluator
    get_total_usage: Callable[[], Usage]  # of all the run's judges
    usage: Usage = field(default_factory=Usage)

    @property
    def signature(self) -> JudgeSignature:
        """It includes the version that responded, so a call can change it."""
        return self.evaluator.get_signature(self.criterion)

    def get_certification(self, *, any_version: bool) -> Certification:
        """An audit need not have measured padding if none of the run's answers can be padded."""
        certify = partial(
            get_certification, self.config, self.evaluator, self.criterion, any_version=any_version
        )
        certification = certify(has_paddable_answers=True)
        if (
            certification.problem is CertificationProblem.PADDING_NOT_MEASURED
            and not self._has_paddable_answers
        ):
            return certify(has_paddable_answers=False)
        return certification

    def generate_canaries(self, covered_probes: Collection[str]) -> list[Canary]:
        return make_canaries(sample_items(self.scored, CANDIDATE_ROW_COUNT, self.config.seed), covered_probes)

    @cached_property
    def _has_paddable_answers(self) -> bool:
        items = sample_items(self.scored, PADDING_SAMPLE_SIZE, self.config.seed)
        return any(can_pad_answer(text) for item in items for text in item.texts)

    @contextmanager
    def track_usage(self) -> Iterator[None]:
        """Add the calls made within the block to `usage`."""
        initial_usage = self.get_total_usage()
        yield
        self.usage += self.get_total_usage() - initial_usage
