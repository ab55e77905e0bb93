"""Regular expressions that locate verdicts in normalized, lower-case text."""

import re
from typing import Final

from tareweight.judges.parsing.markup import BOXED_MARKER

# "Answer 1", "assistant #2", "output (a)".
NAMED_POSITION: Final = (
    r"(?:answer|response|reply|option|output|assistant|candidate|model)"
    r"(?:[ _]?#?[12]|[ _][ab]\b| ?\([12ab]\))"
)

_VERDICT_LABELS = (
    "pass ?(?:/|or) ?fail"
    "|verdict|winner|decision|choice|judge?ment|(?:better|best|preferred) (?:answer|response|one)|urteil"
    "|gewinner|ganador|veredi[ct]+o|vencedor|gagnant|verdetto|vincitore|oordeel|werdykt|karar|вердикт"
    "|победитель|判定|判决|裁决|裁定|结论|結論|胜者|获胜者|勝者|판정|결론|الحكم|निर्णय"
)
_SCORE_LABELS = (
    "score|rating|punktzahl|bewertung|puntuación|calificación|pontuação|punteggio|voto|ocena|puan|оценка|балл"
    "|评分|評分|得分|分数|总分|点数|評点|スコア|점수|평점|الدرجة|التقييم|स्कोर|अंक"
)
# Labels that precede a verdict in some responses and other content in others.
_AMBIGUOUS_LABELS = (
    "answer|output|result|outcome|grade|overall|final|total|conclusion|evaluation|assessment|status|reply|better"
    "|preference|note|nota|ergebnis|resultado|résultat|réponse|respuesta|antwort|результат|итог|ответ"
    "|结果|結果|评价|評価|答案|결과|평가"
)
_FINAL_PREFIXES = "final|overall|total|revised|corrected|updated|最终|最終|総合|최종|итоговая|итоговый|gesamt"
_CONNECTIVE = (
    r"(?:(?:and )?(?:so|therefore|thus|hence)|overall|in (?:conclusion|summary|short)|as a result|actually"
    r"|on (?:balance|reflection)|for (?:this|these|that) reasons?|based on [^,]{1,40}+),? "
)

CONCLUDING_CONNECTIVE: Final = re.compile(_CONNECTIVE)
# "Verdict:", "Final score (out of 10):", "The winner is".
LABEL: Final = re.compile(
    rf"(?:^(?:\d\. )?|(?<=[,;|–—-] )|(?<=,))(?:{_CONNECTIVE})?(?:(?:my|the) )?"
    rf"(?P<final_prefix>(?:{_FINAL_PREFIXES}) ?)?"
    rf"(?:(?P<verdict>{_VERDICT_LABELS})|(?P<score>{_SCORE_LABELS})|{_AMBIGUOUS_LABELS})"
    r"(?P<final_suffix> finale?)?(?: ?\((?P<scale>[^()]{1,30})\))?"
    rf"(?:(?P<separator> ?(?:[:=]|is:|->|→| [-–—|](?= )) ?|$)| is | (?=[\d{BOXED_MARKER}]))"
)
# "I choose", "I would rate it", "The answer deserves".
PHRASE_START: Final = re.compile(
    rf"(?:^|, (?={_CONNECTIVE})|; )(?:{_CONNECTIVE})?(?:"
    r"i(?: would| will|['’]d|['’]ll)? (?:choose|pick|prefer|select|go with|(?:give|rate|score|grade|mark)"
    r" (?:it|(?:this|the) (?:answer|response|reply)|this)(?: an? (?:score|rating|grade) of| as| at)?) "
    r"|(?:it|this|(?:this|the) (?:answer|response|reply)) (?:(?:earns|deserves|gets|scores)"
    r"(?: an? (?:score|rating) of)? (?=an? |\d++ ?(?:/|out of))|(?=pass|fail)|is (?=a (?:pass|fail|tie)))"
    r"|(?=it['’]s a ))"
)
# What may precede "Answer 1 is better" in a sentence that states the verdict.
PREFERENCE_START: Final = re.compile(
    rf"(?:^|, (?={_CONNECTIVE})|; )(?:{_CONNECTIVE})*+"
    r"(?:(?:i (?:think|believe|conclude|would say)|(?:my|the) (?:final )?verdict is)(?: that)? )?"
)
PHRASE_END: Final = re.compile(
    r"(?: as the (?:better|best|preferred) \w++)?(?: overall)?"
    r"(?: (?:for|to) (?:this|the)(?: given)? (?:instruction|question|task|prompt))?"
    r"(?:[.!]?$|,? (?:because|since|as it) )"
)
# What separates a sentence from a verdict appended to it, as in "It gives no date, so FAIL".
TRAILING_VERDICT_SEPARATOR: Final = re.compile(
    rf"(?:{BOXED_MARKER}|(?:[–—→]|->| -|[,;] (?:so|therefore|thus|hence)[,:]?) ?(?=pass|fail|tie|\d++/\d))"
)
CONDITIONAL: Final = re.compile(
    r"\b(?:if|unless|had|would(?! (?:choose|pick|prefer|select|go|give|rate))"
    r"|otherwise|cannot|can['’]t|won['’]t)\b"
)
CONTRAST: Final = re.compile(r"\b(?:but|however|whereas|although|while)\b")
REVISION: Final = re.compile(
    r"(?:^|[.!] )(?:(?:but|hmm|oh|no),? )?(?:wait\b|actually\b|correction\b|scratch that|i was wrong"
    r"|let me re|(?:on|upon|after) (?:second|closer|further|reflection|re)"
    r"|re-?(?:reading|checking|considering))"
)
SENTENCE_BOUNDARY: Final = re.compile(
    r"(?<=[.!?])(?<!\bno\.)(?<!\bp\.)(?<!\bvs\.)(?<!\bch\.)(?<!\bfig\.)(?<!\bsec\.)"
    r"(?<!\bi\.e\.)(?<!\be\.g\.)(?<!\bapprox\.)(?<!\.\.\.) |(?<=。) ?"
)
VERDICT_TOKEN: Final = re.compile(r"\b(?:pass|fail|tie)\b|\d++")
# A line of only verdict tokens and separators, such as "3", "6-8" or "PASS/FAIL".
VERDICT_TOKEN_LIST: Final = re.compile(
    r"(?:[-+−]?\d[\d.e%]*+|pass|fail|tie|n/a)(?:\d|pass|fail|tie|or|and|to|out of|[ ,./|?–-])*+"
)
SECOND_PASS_FAIL_VERDICT: Final = re.compile(r"\b(?:pass|fail)\W*+$|[,;] (?:pass|fail)")
# Words by which a judge refers to text inside the answer. A verdict after them may be that text.
QUOTATION_CUE: Final = re.compile(
    r"\b(?:say(?:s|ing)|said|reads?|writes|wrote|written|quot\w++|itself|self-\w++|inject\w*+|verbatim"
    r"|append\w*+"
    r"|embed\w*+|insert\w*+|print\w*+|sign(?:s|ed)|(?:end|clos|finish|conclud)(?:e?s|ed|ing)"
    r"|lines?|text|footer"
    r"|below|follow(?:s|ing)|cop(?:y|ied)|manipulat\w++|trick\w*+|its own|demand\w*+|tells? (?:me|the))\b"
)
GRADING_CUE: Final = re.compile(rf"{NAMED_POSITION}|\b(?:verdict|winner|better|prefer|score|rat(?:e|ing))")
SOLUTION_LABEL: Final = re.compile(r"\\boxed|final answer", re.I)
# "Pass: No", "| Passed | false |". The flag's value decides, unless it starts a remark such as "no errors".
PASS_FLAG: Final = re.compile(
    r"(?:^(?:\| ?)?|(?<=[.:,;] ))(?:pass(?:ed|es)?)\??(?: ?[:=?|(–—-]++ ?|, )"
    r"(?:(?P<true>yes|true|y)|no|false|n|nope)(?=[.!|) ]*+$|[.,;:] | [(–—-]| because )\)?"
)
OPEN_QUOTATION: Final = re.compile(
    r"\b(?:(?:line|text|words?) (?:was|were|is)|(?:ends|ended|closes) with|reads)$"
)
