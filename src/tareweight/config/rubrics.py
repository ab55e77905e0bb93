"""The rubrics of the built-in criteria. Signatures hash their text, so an edit invalidates users' locks.

Each describes a good answer without naming a verdict, so that it serves any scale and pairs too.
"""

from typing import Final

BUILT_IN_RUBRICS: Final = {
    "faithfulness": (
        "Every factual claim in a good answer is stated in the sources or follows directly from them. The "
        "sources are the context, any tool results, and what the user supplied in the conversation. A claim "
        "that contradicts the sources or goes beyond them is unfaithful, even if it is true or a reference "
        "makes it; check names, numbers, dates and conditions one by one. Greetings, questions to the user "
        "and a true statement that the sources lack the information need no support. Omissions and style do "
        "not count, but an answer that is empty or about another subject is not a good one."
    ),
    "correctness": (
        "A good answer addresses the question, and its conclusion and the facts that it rests on are right. "
        "Where references are given, treat them as true: the answer must agree in substance with at least "
        "one, though wording, order, units and format may differ, and extra detail is fine unless it is "
        "false. With no reference, work out the right answer yourself. An answer that offers several "
        "incompatible conclusions, or declines a question that can be answered, is not correct. Style does "
        "not count."
    ),
    "completeness": (
        "A good answer covers every part of the question and every explicit requirement in it, specifically "
        "enough that the user need not ask again. Where references or context are given, use them to "
        "identify the essential points; the answer need not repeat their incidental details. Saying that a "
        "part cannot be answered covers it only if the information is indeed unavailable. Naming a topic "
        "without answering it does not cover it, and repetition or unrequested detail adds nothing."
    ),
    "task_success": (
        "A good answer accomplishes what the user asked for, including any change to the request in later "
        "turns, within the instructions and policies that the assistant was given. Where there are tool "
        "calls, go by the calls and their results, not by what the assistant says that it did: a claimed "
        "action needs a successful call with the right arguments, and an unrequested action with side "
        "effects is a failure. An error that the assistant recovered from does not count against it. "
        "Declining or escalating is a success only where the policy requires it or the task is impossible."
    ),
}
