"""What the browser needs to explain a log: the failure rules, and the patterns that `findings/` reads by.

`static/log.js` and `static/explain.js` repeat that package's steps, and take every pattern and limit from it.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from guidegen.findings import hits, lines, tally, text
from guidegen.findings.rules import Phrase, Rule, squeeze
from guidegen.recipe.fields import STAGES
from guidegen.site.layout import STATIC

_SCRIPTS = ("failures.js", "explain.js", "log.js")
_TOKEN = re.compile(
    r"\\.|\[\^?(?:\\.|[^\]\\])+\]|\(\?(?:P<\w+>|<?[=!]|[>:]|-?i[:)])|(?:[*+?]|\{\d+(?:,\d*)?\})[+?]?|.",
    re.DOTALL,
)


def pieces(phrase: str) -> list[str]:
    """What stands between a phrase's gaps, in order."""
    return re.split(r"\*|\{[a-z]+\}", phrase.removeprefix("^").removesuffix("$"))


def for_javascript(pattern: re.Pattern[str]) -> str:
    """JavaScript has no atomic group, and not every browser lets a part of a pattern ignore case."""
    atoms, numbers = itertools.count(), itertools.count(1)

    def atomic(source: str) -> str:
        name = f"_{next(atoms)}"
        return rf"(?:(?=(?<{name}>{source}))\k<{name}>)"

    parts: list[str] = []
    any_case = bool(pattern.flags & re.IGNORECASE)
    outer: list[tuple[str, list[str], bool]] = []
    for token in _TOKEN.findall(pattern.pattern):
        if token == "(?i)":
            any_case = True
        elif token[0] == "(":
            opening = f"(?<_group{next(numbers)}>" if token == "(" else re.sub(r"P(?=<)|-?i(?=:)", "", token)
            outer.append((opening, parts, any_case))
            parts, any_case = [], {"(?i:": True, "(?-i:": False}.get(token, any_case)
        elif token == ")":
            inner = "".join(parts)
            opening, parts, any_case = outer.pop()
            parts.append(atomic(inner) if opening == "(?>" else f"{opening}{inner})")
        elif token[0] in "*+?{":
            is_possessive = len(token) > 1 and token[-1] == "+"
            parts[-1] = atomic(parts[-1] + token[:-1]) if is_possessive else parts[-1] + token
        elif any_case and token.isalpha():
            parts.append(f"[{token.lower()}{token.upper()}]")
        else:
            parts.append(r"[^\n]" if token == "." else token)
    return "".join(parts)


def _phrase(words: str) -> dict[str, Any]:
    phrase = Phrase(words)
    found = {"literals": phrase.literals, "pattern": for_javascript(phrase.pattern)}
    return found | (
        {"anywhere": for_javascript(phrase.anywhere)} if phrase.anywhere != phrase.pattern else {}
    )


def _constants() -> Iterator[tuple[str, Any]]:
    yield "STAGES", STAGES
    for module in (text, lines, hits, tally):
        for name, value in vars(module).items():
            if isinstance(value, re.Pattern):
                yield name.lstrip("_"), {"pattern": for_javascript(value)}
            elif name.isupper() and isinstance(value, int | str | tuple | range):
                yield name.lstrip("_"), [value.start, value.stop] if isinstance(value, range) else value


def failure_index(rules: Iterable[Rule]) -> bytes:
    index = [
        rule.model_dump(include={"kind", "title", "role", "stages", "because_of"})
        | {
            "match": list(map(_phrase, rule.match)),
            "hints": list(map(_phrase, rule.hints)),
            "cases": [{"when": list(map(_phrase, case.when)), "within": case.within} for case in rule.cases],
            "example": squeeze(rule.example),
        }
        for rule in rules
    ]
    return (
        json.dumps({"constants": dict(_constants()), "rules": index}, separators=(",", ":")).encode() + b"\n"
    )


def assets(rules: Iterable[Rule]) -> Iterator[tuple[str, bytes]]:
    """A page loads `failures.js`, which fetches the others when something is pasted."""
    yield "assets/failures.json", failure_index(rules)
    for name in _SCRIPTS:
        yield f"assets/{name}", (STATIC / name).read_bytes()
