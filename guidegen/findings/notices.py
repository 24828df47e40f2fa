"""What a step that passed says of things that a later release will take away."""

import re

MOST = 5
# Every run imports this module, and few meet a warning: so nothing is compiled or imported before one does.
_WORDS = r"(?i)(?<![\w/.@-])deprecat(?:ed|ion)(?![\w/=-])|(?:Deprecation|Future)Warning: |will be removed in"
_IS_WARNING = r"(?i)warn|^\W*deprecat\w+:|\b(?:is|are|was|been) (?:now )?deprecated|will be removed"
_IS_SOURCE = r"\s*(?:\+|\$ |#|warnings\.warn\(|warn\(|deprecate\()"
_PYTHON = r".*?:\d+: (?=\w+Warning: )"


def deprecations(output: str) -> tuple[str, ...]:
    """Each warning once. A program's own come before Python's, which are mostly between its libraries."""
    lowered = output.lower()
    if not any(word in lowered for word in ("deprecat", "futurewarning", "will be removed")):
        return ()
    from guidegen.findings.lines import HEAD
    from guidegen.findings.text import clean_lines

    found: dict[str, bool] = {}
    for whole in clean_lines(output):
        line = whole[:HEAD]
        if re.search(_WORDS, line) and re.search(_IS_WARNING, line) and not re.match(_IS_SOURCE, line):
            # Python's begin with a path of this machine, and would differ between runs.
            place = re.match(_PYTHON, line)
            found[line[place.end() if place else 0 :].strip()] = bool(place)
    return tuple(sorted(found, key=found.__getitem__)[:MOST])
