"""Why a request is unscored."""

from enum import Enum


class ErrorCode(Enum):
    """Control flow compares members. A value is the public key in `unscored_causes`, with one argument."""

    # Scheduling
    BUDGET_EXHAUSTED = "the budget was spent"
    VERSION_UNSTABLE = "the model's version kept changing"
    SKIPPED_UNREADABLE = "the call was skipped, as the first replies gave no readable verdict"
    # Transport
    HTTP_STATUS = "HTTP {}"
    ERROR_IN_BODY = "the server sent an error in place of a reply"
    MALFORMED_RESPONSE = "the server's response was not a reply"
    RESPONSE_TOO_LARGE = "the server's response was too large"
    TIMEOUT = "the call timed out"
    UNREACHABLE = "the server could not be reached"
    CONNECTION_DROPPED = "the connection was dropped"
    # Prompt
    EMPTY_COLUMN = "the rubric's column {} was empty"
    PROMPT_TOO_LONG = "the prompt is too long for the model"
    CONTEXT_WINDOW_EXCEEDED = "the prompt is longer than the model's window"
    PROMPT_TRUNCATED = "the server cut the prompt short"
    PROMPT_FILTERED = "the provider's content filter blocked the prompt"
    # Generation
    REASONING_TOKEN_LIMIT = "reasoning used up the token limit"
    REPLY_TRUNCATED = "the reply was cut off at the token limit"
    REPLY_FILTERED = "a content filter stopped the reply"
    REPLY_UNFINISHED = "the reply was not finished"
    REFUSAL = "the judge refused"
    LOW_VERDICT_PROBABILITY = "the model was not about to give a verdict"
    # Parsing
    EMPTY_REPLY = "the reply was empty"
    NO_VERDICT = "the reply gave no verdict"
    CONFLICTING_VERDICTS = "the reply gave conflicting verdicts"
    VERDICT_OFF_SCALE = "the verdict was not {}"
    # Function judges
    FUNCTION_RAISED = "the function raised {}"
    FUNCTION_NO_VERDICT = "the function returned no verdict"
    FUNCTION_OFF_SCALE = "the function must return {}"
    FUNCTION_UNEXPECTED_SCORE = "the function returned a score, which needs `scale: {}`"
    NOT_RECORDED = "{} has no recorded verdict for this text"
    # A cause that is only known as text, from a data file or the store
    RECORDED = "{}"

    def format_cause(self, argument: str = "") -> str:
        return self.value.format(argument)
