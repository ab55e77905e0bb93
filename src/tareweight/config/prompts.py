"""The `judge.prompts` block, and the resolution of its placeholder names."""

from collections.abc import Mapping
from typing import Final, NamedTuple

from tareweight.config.base import ConfigModel
from tareweight.core.templates import find_placeholders, normalize_template
from tareweight.core.verdicts import Mode

# Any other placeholder names a column.
BUILT_IN_PLACEHOLDERS: Final = frozenset({"question", "answer", "answer_1", "answer_2", "rubric"})
ANSWER_PLACEHOLDERS: Final = {"pairwise": ("answer_1", "answer_2"), "rubric": ("answer",)}

_ANSWER_NOUNS: Final = ("answer", "response", "output", "completion", "reply", "generation", "prediction")
# Spelled without case and punctuation.
_ALIASES: Final = {
    "question": {
        *("question", "input", "prompt", "query", "instruction", "request"),
        *("userinput", "usermessage", "userquery", "userprompt"),
    },
    "answer": {
        *_ANSWER_NOUNS,
        *("actualoutput", "modeloutput", "modelresponse", "modelanswer", "generatedtext"),
        *("generatedanswer", "assistantresponse", "llmoutput", "llmresponse"),
    },
    "answer_1": {"a", *(noun + suffix for noun in _ANSWER_NOUNS for suffix in "a1")},
    "answer_2": {"b", *(noun + suffix for noun in _ANSWER_NOUNS for suffix in "b2")},
}


class ResolvedPrompt(NamedTuple):
    """The user's templates for one mode, with built-in placeholders under their own names."""

    system: str | None
    user: str | None  # None selects the default prompt


class PromptTemplates(ConfigModel):
    """The user's own prompts, sent as written."""

    system: str | None = None
    pairwise: str | None = None
    rubric: str | None = None

    def resolve_placeholders(self, mode: Mode, placeholders: Mapping[str, str]) -> ResolvedPrompt:
        """Apply `placeholders` and the built-in aliases. Raise `ValueError` if an answer would be missing."""
        user = self.pairwise if mode == "pairwise" else self.rubric
        if user is None:
            return ResolvedPrompt(self.system and normalize_template(self.system, placeholders), None)
        names = find_placeholders(normalize_template(f"{self.system or ''}\n{user}", placeholders))
        aliases = _find_aliases(names, mode)
        for name in ANSWER_PLACEHOLDERS[mode]:
            if name not in names and name not in aliases.values():
                raise ValueError(
                    f"the {mode} prompt lacks {{{name}}}, so the judge would not see it. If it has another "
                    f"name there, add `placeholders: {{NAME: {name}}}`"
                )
        renames = aliases | {alias: aliases.get(name, name) for alias, name in placeholders.items()}
        return ResolvedPrompt(
            self.system and normalize_template(self.system, renames), normalize_template(user, renames)
        )


def _find_aliases(names: tuple[str, ...], mode: Mode) -> dict[str, str]:
    """Map names to built-in placeholders. Beside the built-in name or a second alias, a name is a column."""
    if set(ANSWER_PLACEHOLDERS[mode]) <= set(names):
        return {}
    aliases = {}
    for built_in_name in ("question", *ANSWER_PLACEHOLDERS[mode]):
        matches = [
            name for name in names if "".join(filter(str.isalnum, name.lower())) in _ALIASES[built_in_name]
        ]
        if len(matches) == 1:
            aliases[matches[0]] = built_in_name
    return aliases
