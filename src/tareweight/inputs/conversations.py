"""Assembly of a row's turns from its cells, and their split into history, question and answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tareweight.core.transcripts import Turn, find_trajectory_start, format_turns, is_trajectory
from tareweight.inputs.parsers.chat import parse_completion, parse_prompt
from tareweight.inputs.values import to_text


class Conversation(NamedTuple):
    messages: tuple[Turn, ...]
    history: str
    question: str
    answer: str


def build_conversation(
    turns: Sequence[Turn], question_cell: Any, answer_cell: Any, *, is_whole_chat: bool = False
) -> Conversation:
    """Combine the turns of a `messages` cell with the other two cells, each of which may contain turns.

    `answer_cell` is None only if the table has no answer column.
    """
    if question_cell is None and answer_cell is None:
        return _split_turns(turns, "")
    prompt, completion = parse_prompt(question_cell), parse_completion(answer_cell)
    question = "" if prompt else to_text(question_cell)
    turns = list(turns or prompt or ())
    if completion and _has_user_turn(completion):
        return _split_turns(completion, question)
    if answer_cell is None:
        return _split_turns(turns, question)
    completion = completion or [Turn("assistant", to_text(answer_cell))]
    if not turns and not is_trajectory(completion):
        return Conversation((), "", question, get_final_reply(completion))
    if _includes_completion(turns, completion, is_whole_chat):
        return _split_turns(turns, question)
    if not is_trajectory(turns) and not (turns and turns[-1].role == "user"):
        if question and not any(turn.text == question for turn in turns if turn.role == "user"):
            turns.append(Turn("user", question))
        elif turns and turns[-1].role == "assistant":
            turns.pop()  # the answer column supersedes the transcript's own reply
    return _split_turns(turns + completion, question)


def _includes_completion(turns: list[Turn], completion: list[Turn], is_whole_chat: bool) -> bool:
    if is_trajectory(completion):
        return turns[-len(completion) :] == completion
    may_include_reply = is_whole_chat or turns[-1].role == "assistant" or is_trajectory(turns)
    return may_include_reply and get_final_reply(completion) in ("", get_final_reply(turns))


def _has_user_turn(turns: Sequence[Turn]) -> bool:
    return any(turn.role == "user" for turn in turns)


def _find_last_turn(role: str, turns: Sequence[Turn]) -> int | None:
    for index in range(len(turns) - 1, -1, -1):
        if turns[index].role == role:
            return index
    return None


def get_final_reply(turns: Sequence[Turn]) -> str:
    """Return the assistant's last text, unless it preceded a user turn to which the assistant reacted."""
    last_index = _find_last_turn("assistant", turns)
    for turn in reversed(turns[: 0 if last_index is None else last_index + 1]):
        if turn.role == "user":
            break
        if turn.role == "assistant" and turn.text:
            return turn.text
    return ""


def _split_turns(turns: Sequence[Turn], question: str) -> Conversation:
    """Split at the question. A non-empty `question` takes precedence over the transcript's own."""
    end = find_trajectory_start(turns) if is_trajectory(turns) else _find_last_turn("assistant", turns)
    history = list(turns[:end])
    index = _find_last_turn("user", history)
    if index is not None and question in ("", history[index].text):
        question = history.pop(index).text
    return Conversation(tuple(turns), format_turns(history), question, get_final_reply(turns))


def extract_answer_text(cell: Any) -> str:
    """Return the final reply in a cell that contains text, an API response, a message or a transcript."""
    turns = parse_completion(cell)
    return to_text(cell) if turns is None else get_final_reply(turns)


def extract_judged_text(cell: Any) -> str:
    """Like `extract_answer_text`, but return the whole trajectory if the cell contains one."""
    turns = parse_completion(cell)
    if turns is None:
        return to_text(cell)
    return (
        format_turns(turns[find_trajectory_start(turns) :])
        if is_trajectory(turns)
        else get_final_reply(turns)
    )
