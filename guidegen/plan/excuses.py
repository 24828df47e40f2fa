"""A guide may show a command that fails. Its answer then excuses the failure, if the run bears it out."""

import re

from guidegen.bash.patterns import pattern

STATUS = "guidegen_status"
"""The variable that has the exit status of commands which may be meant to fail."""

_WORD = pattern(
    r"(?i)error|exception|traceback|fatal|\bfail|not found|no such|denied|refused|invalid|usage:"
    r"|can(?:no|')t|unknown|^StopIteration"
)
_NO_ERROR = pattern(r"(?i)\b(?:0|no|without) (?:error|fail)\w*|(?:error|fail)\w*\W+(?:0|null|none|false)\b")
_REPORT = pattern(
    r"(?m)^(?:\W*Exception Group )?Traceback \(|^[\w.]*(?:Error|Exception)(?::|$)"
    r"|^\W*(?:FAILED|FAIL|ERROR|Error|FATAL)\b"
    r"|(?:^|: )(?:error|fatal)(?:\[\w+\])?: |\b\d+ failed(?:,|$| in \d)|^Found \d+ errors?\b|^curl: \(\d+\)"
    r"|^[\w./-]+: (?:cannot |invalid |unrecognized |.*(?:not found|No such file|denied|exists))"
)
_COMPARES = pattern(r"(?:diff|cmp|grep -[a-z]*c[a-z]*) ")


def reports_a_failure(typed: str, answer: str) -> bool:
    """Whether it has a line in the form in which programs say that they have failed."""
    return bool(_COMPARES.match(typed) or _REPORT.search(_NO_ERROR.sub("", answer)))


def may_be_meant_to_fail(typed: str, answer: str) -> bool:
    """Of several commands only the last one's status is seen, so a mere word does not do for those."""
    is_one = not re.search(r"[;\n]", typed)
    has_word = is_one and bool(_WORD.search(_NO_ERROR.sub("", answer)))
    return bool(answer) and (has_word or reports_a_failure(typed, answer))


def with_status_kept(commands: str) -> str:
    return f"{STATUS}=0; {{ :\n{commands}\n}} || {STATUS}=$?"
