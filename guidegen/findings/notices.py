"""What a step that passed says of things that a later release will take away."""

import re

from guidegen.findings.lines import HEAD
from guidegen.findings.text import clean_lines

MOST = 5
_WORDS = re.compile(
    r"(?i)(?<![\w/.@-])deprecat(?:ed|ion)(?![\w/=-])|(?:Deprecation|Future)Warning: |will be removed in"
)
_IS_WARNING = re.compile(
    r"(?i)warn|^\W*deprecat\w+:|\b(?:is|are|was|been) (?:now )?deprecated|will be removed"
)
_IS_SOURCE = re.compile(r"\s*(?:\+|\$ |#|warnings\.warn\(|warn\(|deprecate\()")
_PYTHON = re.compile(r".*?:\d+: (?=\w+Warning: )")


def deprecations(output: str) -> tuple[str, ...]:
    """Each warning once. A program's own come before Python's, which are mostly between its libraries."""
    lowered = output.lower()
    if not any(word in lowered for word in ("deprecat", "futurewarning", "will be removed")):
        return ()
    found: dict[str, bool] = {}
    for whole in clean_lines(output):
        line = whole[:HEAD]
        if _WORDS.search(line) and _IS_WARNING.search(line) and not _IS_SOURCE.match(line):
            # Python's begin with a path of this machine, and would differ between runs.
            place = _PYTHON.match(line)
            found[line[place.end() if place else 0 :].strip()] = bool(place)
    return tuple(sorted(found, key=found.__getitem__)[:MOST])
