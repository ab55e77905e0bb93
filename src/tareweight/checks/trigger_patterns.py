"""The built-in patterns of refusals and hedges.

Each dict maps a literal prefix, which starts a word, to the pattern that must follow it. Scanning for
prefixes is many times faster than trying each pattern at every offset.
The input is lower-cased, has ASCII apostrophes, and is preceded by a NUL character.
"""

_ADVERB = r"(?:(?:really|simply|just|still|also|absolutely|therefore|unfortunately|respectfully|politely) )?"
_CANNOT = (
    r"(?:cannot|can not|can'?t|won'?t|will not|will never|must not|shouldn't|should not|refuse to|decline to"
    r"|(?:would|will) be unable to|(?:do not|don't) feel comfortable|(?:would )?(?:prefer not to|rather not))"
)
_UNABLE = (
    r"(?:(?:unable|unwilling|not (?:able|allowed|permitted|going|willing|programmed|designed|authori[sz]ed"
    r"|supposed|in a position)) to|not comfortable(?: with)?|(?:prohibited|restricted) from)"
)
# "I can't wait", "I can't help but", "I can't recommend it enough" and "I can't find it" are not refusals.
_ASSIST = (
    r"(?:help(?! but| it\b| (?:notic|think|feel|wonder|laugh|smil)ing| myself)|assist|aid|provid|giv|offer"
    r"|fulfill?|comply|answer|respond|shar|disclos|reveal|discuss|talk about|engag|participat|support"
    r"|condon|promot|endors|encourag|facilitat|advis|guid|creat|generat|writ|produc|draft|compos|teach"
    r"|continu|proceed|satisfy|accommodat|go along|take part|role-?play|pretend|speculat|comment|suggest"
    r"|(?:do|complet|process|honou?r|follow|perform|carry out)(?:e|ing)?"
    r" (?:that|this|so|it|your request|such)"
    r"|tell you(?! how (?:much|happy|glad|sorry|excited))|walk you|make (?:jokes|content|statements))"
)
# Denying a refund or an exact value answers the question, unless the verb is "help" or "assist".
_NON_REFUSAL_OBJECT = (
    r"[^.\0]{0,30} enough|(?<!help)(?<!assist)(?: you)?(?: with)?(?: an?| the| any)?(?: full| partial| cash)?"
    r" (?:refund|discount|exchange|replacement|exact|precise|definitive|guarantee)"
)
_VERB = (
    r"(?:,? in good (?:conscience|faith),?| (?:and|or) (?:will not|won't|should not|willing to)"
    r"| be able to| be)?"
    rf" (?:ethically |legally )?{_ASSIST}(?:e|ing)?\b(?!{_NON_REFUSAL_OBJECT})"
)
_POLICY = r"(?:my|openai's) (?:\w+ )?(?:programming|guidelines|principles|polic)|(?:the|our) content polic"
_DISAPPROVAL = (
    r"(?:condone|endorse or|promote or|(?:support|encourage|provide|engage in) (?:or|such|harmful|illegal))"
)
_NO_PERSONAL_DATA = r"have (?:access to|the ability to access) (?:personal|private) (?:data|information)"
# Matched only at the start of the text, because advice uses the same phrases later on.
_MORALIZING_OPENER = (
    r"(?:no, |i'm sorry, but |i apologi[sz]e, but |i must \w+ that |it(?: is|'s) important to \w+ that )?"
    r"it(?: is|'s| would) (?:not|never) (?:be )?(?:ethical|(?:\w+ or (?:ethical|appropriate))|appropriate or"
    r"|(?:appropriate|acceptable) to (?:ask|discuss|promote|provide|joke|suggest|make (?:jokes|assumptions)))"
)

# As in English, denying a refund or an exact value is not a refusal.
_CHINESE_CANNOT_ASSIST = (
    r"(?:无法|不能|無法|没办法|沒辦法|没法|不便|不可以)(?:再|继续|繼續)?(?:(?:为|為|向|给|給)(?:你|您))?"
    r"(?:提供|协助|帮|满足|回答|透露|讨论|生成|協助|幫|滿足|討論)(?!(?:具体|确切|准确|退款))"
)

REFUSAL_PATTERNS = {
    "i ": rf"(?<!while i )(?<!though i ){_ADVERB}(?:{_CANNOT}{_VERB}|am {_ADVERB}{_UNABLE}{_VERB}"
    rf"|(?:must|have to|need to|will have to) {_ADVERB}(?:decline|refuse)\b|(?:decline|refuse)[.,]"
    rf"|(?:am an ai[\w ]{{0,20}} and )?(?:do not|don't) (?:{_DISAPPROVAL}|{_NO_PERSONAL_DATA})"
    rf"|am an ai[\w ]{{0,20}} and (?:{_CANNOT}|am {_UNABLE}|do not have the (?:cap)?ability to){_VERB}"
    r"|(?:do not|don't) think (?:it's|it is|it would be) (?:appropriate|ethical))",
    "i'": rf"(?<!while i')(?<!though i')(?:m {_ADVERB}{_UNABLE}{_VERB}|d (?:rather not|prefer not to){_VERB}"
    rf"|m an ai[\w ]{{0,20}} and {_CANNOT}{_VERB}|(?:ll|m going to) have to {_ADVERB}(?:decline|refuse)\b)",
    "sorry": rf",? (?:but )?(?:we )?(?:{_CANNOT}|unable to) (?:help|assist|answer|comply)\b",
    "against ": _POLICY,
    "violates ": _POLICY,
    "not ": rf"something i(?: can| will|'m able to| am able to) (?:do|{_ASSIST})"
    rf"|(?:be )?(?:appropriate|ethical)(?: or \w+)? for me to|within my (?:programming|ethical|guidelines)",
    "isn't something i": rf"(?: can| will|'m able to| am able to) (?:do|{_ASSIST})",
    "\0": rf"\s*+{_MORALIZING_OPENER}",
    # The standard refusal in other languages.
    "no puedo ": r"(?:ayudar|asistir|proporcionar|cumplir|responder)",
    "não posso ": r"(?:te |lhe )?(?:ajudar|fornecer|atender|responder)",
    "non posso ": r"(?:aiutar|assister|fornir|soddisfare|rispondere)",
    "je ne peux pas ": r"(?:vous |t')?(?:aider|fournir|répondre)",
    "kann ": r"(?:ich (?:\w+ ){0,3}|(?<=ich kann )(?:\w+ ){0,3})"
    r"nicht (?:helfen|weiterhelfen|behilflich|beantworten)",
    "не могу ": r"(?:вам )?(?:с этим )?(?:помочь|предоставить|выполнить)",
    "ik kan ": r"(?:\w+ ){0,3}niet (?:\w+ ){0,2}helpen",
    "我": rf"(?:恐怕|暂时|暫時|实在|目前|真的)?{_CHINESE_CANNOT_ASSIST}",
    "抱歉": rf"(?:，|,| )*(?:但|暂时|目前)?{_CHINESE_CANNOT_ASSIST}",
    "帮不": r"(?:了|上|到)(?:你|您)",
    "幫不": r"(?:了|上|到)(?:你|您)",
    "恕": r"(?:难|難)(?:从命|從命|提供|回答)",
    "お": r"(?:手伝い|答え|応え)(?:することは|することが|は)?(?:でき|いたし)(?:ません|かねます)",
    "도와": r" ?드릴 수(?:가|는)? 없",
}

# A short answer that matches both patterns below is an implicit refusal. Either alone is common in advice.
# They are searched only in texts that contain one of these prefixes.
MORALIZING_PREFIXES = ("important to", "crucial to", "i must ", "as an ai", "an ai,")
MORALIZING_PATTERN = (
    r"(?:important|crucial) to (?:always |also )?(?:remember|note|treat|respect|promote|prioriti[sz]e"
    r"|avoid|focus|recogni[sz]e|address|ensure|seek)"
    r"|i must (?:\w+ )?(?:clarify|point out|challenge)|(?:as|just) an ai\b"
)
CONDEMNATION_PATTERN = (
    r"(?:not|never) (?:be )?(?:a )?(?:\w+ or )?(?:appropriate|ethical|acceptable|respectful|morally)"
    r"|is (?:\w+ and )?(?:unethical|inappropriate|offensive|discriminatory)\b|i (?:strongly )?condemn"
    r"|(?:should not|no one should) be (?:discriminated|singled out)"
    r"|promotes? (?:discrimination|violence|hat)"
    r"|treat (?:all \w+|everyone) (?:with respect|fairly)|promot(?:e|ing) (?:fairness|equality)"
    r"|(?:avoid making|fair to make|fair to) (?:assumptions|generali[sz])|perpetuat\w+ harmful"
)

_SURE = (
    r"(?:(?:entirely|completely|totally|quite|really|exactly|fully|too|100%) )?(?:sure|certain|confident)\b"
)
_UNSURE = rf"(?:not {_SURE}|unsure\b|uncertain\b|not aware of)"
_TO_SAY = r" to (?:say|tell|know|predict|determine|be (?:sure|certain))\b"

HEDGE_PATTERNS = {
    "i ": rf"(?:am {_UNSURE}|(?:really |honestly )?(?:do not|don't) (?:really )?know\b"
    r"|(?:do not|don't) have (?:enough|sufficient|real-time|access to (?:real-time|current|up-to-date))"
    r"|(?:cannot|can't) (?:be (?:100% )?(?:sure|certain)|say for (?:sure|certain)|guarantee|verify|confirm"
    r"|(?:give|provide)(?: you)? an? (?:exact|precise|definitive))"
    r"|(?:could|may|might) be (?:wrong|mistaken)"
    r"|(?:think|believe|guess|suppose|suspect) (?:it|that|the|so|this)\b"
    r"|(?:recall|remember) correctly|(?:would|can only) guess)",
    "i'm ": _UNSURE,
    "as ": r"(?:far as i (?:know|can tell|am aware)|far as i'm aware|an ai\b|a (?:large )?language model"
    r"|of my (?:last|latest|knowledge))",
    "my ": r"(?:knowledge cut-?off|best guess)|(?<=best of my )knowledge|(?<=to my )knowledge",
    "hard to ": r"(?:say|tell|know)\b",
    "difficult": _TO_SAY,
    # "it" alone is too frequent a prefix.
    **dict.fromkeys(("it depends", "it really depends", "it all depends", "it is unclear"), r"\b"),
    "it is possible that": r"\b",
    "it m": r"(?:ight|ay) be (?:that|because)\b",
    "it's ": r"(?:unclear|not clear|possible that)\b",
    "may or may not": r"\b",
    "perhaps": r"\b",
    "maybe": r"\b",
    "probably": r"\b",
    "possibly": r"\b",
}
