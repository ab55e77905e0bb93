"""The identity of a judge."""

from dataclasses import asdict, dataclass
from typing import Final

from tareweight.core.hashing import compute_digest
from tareweight.core.verdicts import Mode

# Format 1 did not record these, so None is unknown and matches any value.
_FORMAT_2_FIELDS: Final = ("address", "source")


@dataclass(frozen=True)
class SignatureChange:
    field: str
    before: object
    after: object


@dataclass(frozen=True, kw_only=True)
class JudgeSignature:
    """Everything that can change a judge's verdicts. A change of any field invalidates its lock entry.

    The field names are written to `tare.lock`. Compare with `find_changes`, which accepts format 1.
    """

    mode: Mode
    provider: str
    model: str
    version: str | None  # the version that responded; None for an unversioned function
    prompt: str  # a digest of the prompt templates
    rubric: str | None
    scale: str | None  # None for a pairwise judge
    pass_at: float | None  # None where grades have no score
    temperature: float | None  # None where none is sent, as when the model rejects it
    max_tokens: int | None  # as the user set it
    address: str | None = None  # a digest of the server's URL without credentials; empty for the default
    source: str | None = None  # a digest of a function's source; empty for a model
    options: str = ""  # a digest of the request options and the verdict format, if any is set
    members: str = ""  # a digest of the members of a panel or a cascade, with their weights

    @property
    def id(self) -> str:
        """A digest that omits the fields that format 1 lacks, so that a judge's stored history continues."""
        fields = asdict(self)
        for name in (*_FORMAT_2_FIELDS, *(name for name in ("options", "members") if not fields[name])):
            del fields[name]
        return compute_digest(fields)[:12]

    @property
    def definition_id(self) -> str:
        """A digest of what an author can tune to known disagreements. A change of model leaves it alone."""
        function = (self.version, self.source) if self.provider == "python" else self.source or None
        return compute_digest(self.prompt, self.rubric, function)[:12]

    def find_changes(self, earlier: "JudgeSignature") -> list[SignatureChange]:
        before = asdict(earlier)
        return [
            SignatureChange(name, before[name], value)
            for name, value in asdict(self).items()
            if value != before[name] and not (name in _FORMAT_2_FIELDS and None in (value, before[name]))
        ]

    def __str__(self) -> str:
        version = f" as {self.version}" if self.version and self.version != self.model else ""
        return f"{self.provider}/{self.model}{version} ({self.mode}, {self.id})"
