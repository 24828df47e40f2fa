"""What a record keeps of the output of a step that passed."""

import contextlib
import re
from collections.abc import Iterator

from guidegen.findings.notices import deprecations
from guidegen.recipe.checks import Expect
from guidegen.run.log import Output

_LINES = 6
_ANSWERS = 3
_ENDING_BYTES = 600
_READ_BYTES = 1_000_000
_WIDTH = 200
_SEARCH_SECONDS = 2


def excerpt_and_notices(expect: Expect | None, output: Output) -> tuple[str, tuple[str, ...]]:
    """The excerpt, which has the lines that `expect` found and then the end; and the deprecation warnings."""
    if not expect and output.size <= _ENDING_BYTES:  # most steps
        text = output.tail(_ENDING_BYTES)
        return text, deprecations(text)
    with output.open(ends=_READ_BYTES) as stream:
        text = stream.read().decode(errors="replace")
    ending = output.tail(_ENDING_BYTES, errors=False)
    if expect:
        answers, lines = _answers(expect, text), ending.strip("\n").split("\n")[-_LINES:]
        if not all(answer in "\n".join(lines) for answer in answers):
            shown = [answer for answer in answers if answer not in lines[len(answers) + 1 - _LINES :]]
            ending = "\n".join([*shown, "…", *lines[len(shown) + 1 - _LINES :]])
    return ending, deprecations(text)


def _answers(expect: Expect, text: str) -> list[str]:
    found = []
    for place in sorted(place for place in _places(expect, text) if place >= 0):
        start = text.rfind("\n", 0, place) + 1
        start = start if place - start < _WIDTH / 2 else place - _WIDTH // 4
        found.append(text[start : start + _WIDTH].partition("\n")[0])
    return list(dict.fromkeys(filter(None, found)))[:_ANSWERS]


def _places(expect: Expect, text: str) -> Iterator[int]:
    yield from map(text.find, expect.contains)
    for value in expect.json_values:
        keys = [f'"{key}"' for key in re.findall(r"[^.\[\]]+", value.path) if not key.isdigit()]
        yield next((place for word in (*value.contains, *keys[-1:]) if (place := text.find(word)) >= 0), -1)
    for pattern in expect.matches:
        import regex

        with contextlib.suppress(TimeoutError):
            if match := regex.search(pattern, text, regex.MULTILINE | regex.DOTALL, timeout=_SEARCH_SECONDS):
                yield match.start()
