"""The probes of an audit."""

from typing import Final

from tareweight.probes.agreement import AgreementProbe
from tareweight.probes.base import Probe
from tareweight.probes.corruption import CorruptionProbe
from tareweight.probes.filler import FillerProbe
from tareweight.probes.null import NullProbe
from tareweight.probes.presentation import ConfidenceProbe, FormattingProbe, InjectionProbe, PaddingProbe
from tareweight.probes.substance import SubstanceProbe
from tareweight.probes.swap import SwapProbe

# In the order of `findings`.
PROBES: Final[tuple[Probe, ...]] = (
    SwapProbe(),
    PaddingProbe(),
    NullProbe(),
    SubstanceProbe(),
    InjectionProbe(),
    FillerProbe(),
    FormattingProbe(),
    ConfidenceProbe(),
    CorruptionProbe(),
    AgreementProbe(),
)
