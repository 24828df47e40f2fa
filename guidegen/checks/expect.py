"""Hold a step's output to its `expect`, and find what a record keeps of it: figures and an excerpt."""

import contextlib
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from guidegen.checks.answers import check_image, degeneracy
from guidegen.checks.failure import StepFailed
from guidegen.findings.notices import deprecations
from guidegen.recipe.checks import Expect, JsonValue, Measure, TextChecks
from guidegen.shell.output import Output

SEARCH_SECONDS = 30
WINDOW = 4_000_000
"""Longer output is searched in windows of twice this many characters, which overlap by half."""

_TRACE_LINE = re.compile(r"^\++ .*\n", re.MULTILINE)
_NUMBER = re.compile(
    r"(?:(?<![\w.])[-+])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?"
)


def check(
    expect: Expect,
    output: Output,
    folder: Path,
    before: Mapping[str, tuple[int, int]] | None = None,
    *,
    traced: bool = False,
) -> str:
    """Raise `StepFailed` unless all holds. Returns a thumbnail of the first image, if one is expected.

    `before` has the images' `stamps`. With `traced`, lines that look like another shell's trace don't count.
    """
    if fault := (output.raw or output).fault:
        raise StepFailed("log-lost", f"the output can't be checked, since it could not be logged: {fault}")
    try:
        _check_output(expect, output.raw or output, traced)
    except StepFailed:
        if not output.raw:
            raise
        _check_output(expect, output, traced)  # fails too, as a rule, with a message that can quote no secret
        raise _unmet("a check of the output fails on text that is part of a secret") from None
    thumbnails = [check_image(image, folder, (before or {}).get(image.file)) for image in expect.image]
    return thumbnails[0] if thumbnails else ""


def figure(measure: Measure, output: Output, *, traced: bool = False) -> float | None:
    """The number in the last match, if there is a match and it holds one number."""
    import regex

    compiled, last = regex.compile(measure.matches, regex.MULTILINE), ""
    try:
        for text, _ in _windows(output.raw or output, traced):
            for match in compiled.finditer(text, concurrent=True, timeout=SEARCH_SECONDS):
                last = match[int(compiled.groups == 1)] or ""
    except TimeoutError:
        return None
    numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(last)]
    return numbers[0] if len(numbers) == 1 and math.isfinite(numbers[0]) else None


def _check_output(expect: Expect, output: Output, traced: bool) -> None:
    _check_text(expect, _windows(output, traced), "the output")
    if expect.json_values:
        document = _json(output)
        for value in expect.json_values:
            _check_json(value, document)


def _unmet(message: str) -> StepFailed:
    return StepFailed("expectation-failed", message)


def _short(text: str) -> str:
    return repr(text if len(text) <= 200 else text[:200] + "...")


def _windows(output: Output, traced: bool) -> Iterator[tuple[str, bool]]:
    """The text in bounded memory: each window, and whether it is the last."""

    def untraced(window: str) -> str:
        return _TRACE_LINE.sub("", window) if traced else window

    with io.TextIOWrapper(output.open(), "utf-8", errors="replace", newline="") as text:
        first, second = text.read(WINDOW), text.read(WINDOW)
        while third := text.read(WINDOW):
            yield untraced(first + second), False
            first, second = second, third
        yield untraced(first + second), True


def _check_text(checks: TextChecks, windows: Iterable[tuple[str, bool]], subject: str) -> None:
    missing, unmatched = list(checks.contains), list(checks.matches)
    for number, (text, last) in enumerate(windows):
        if present := next((word for word in checks.not_contains if word in text), None):
            raise _unmet(f"{subject} contains {_short(present)}")
        if checks.not_degenerate and (flaw := degeneracy(text)):
            raise _unmet(f"{subject} is degenerate: {flaw}: {_short(text)}")
        missing = [word for word in missing if word not in text]
        unmatched = [pattern for pattern in unmatched if not _found(pattern, text, number == 0, last)]
    if missing:
        raise _unmet(f"{subject} does not contain {_short(missing[0])}")
    if unmatched:
        raise _unmet(f"{subject} does not match {_short(unmatched[0])}")


def _found(pattern: str, text: str, first: bool, last: bool) -> bool:
    import regex  # unlike `re`, it has a time limit, and lets signals and other plans through meanwhile

    # A window's cut edge is no start or end of anything, so `^` and `$` may not match there.
    try:
        compiled = regex.compile(pattern, regex.MULTILINE | regex.DOTALL)
        match = compiled.search(text, pos=0 if first else 1, concurrent=True, timeout=SEARCH_SECONDS)
    except TimeoutError:
        raise StepFailed(
            "timeout", f"the search for {_short(pattern)} took over {SEARCH_SECONDS} s"
        ) from None
    return match is not None and (last or match.end() < len(text) - 1)


def _json(output: Output) -> Any:
    with output.open(errors=False) as stream:
        data = stream.read(4 * WINDOW + 1)
    if len(data) > 4 * WINDOW:
        raise _unmet(f"the output is over {4 * WINDOW:,} bytes, too long to read as JSON")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        text = data.decode(errors="replace")
        raise _unmet(f"the standard output is not JSON ({error}): {_short(text)}") from None


def _check_json(expected: JsonValue, value: Any) -> None:
    for key in re.findall(r"[^.\[\]]+", expected.path):
        try:
            value = value[int(key)] if isinstance(value, list) else dict.__getitem__(value, key)
        except (LookupError, TypeError, ValueError):
            raise _unmet(
                f"the JSON has no {expected.path}: '{key}' is not in {_short(json.dumps(value))}"
            ) from None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if expected.equals is not None and not _equal(value, expected.equals):
        raise _unmet(f"{expected.path} is {_short(text)}, not {_short(expected.equals)}")
    wants_text = expected.contains or expected.matches or expected.not_degenerate
    for item in value if isinstance(value, list) else [value]:
        is_void = item is None or (isinstance(item, float) and not math.isfinite(item))
        if (is_void and (wants_text or expected.not_contains)) or (
            isinstance(item, bool) and expected.not_degenerate
        ):
            raise _unmet(f"{expected.path} is {_short(text)}, which is no answer")
        # An error in the answer's place often quotes the question.
        if wants_text and isinstance(item, dict | list):
            raise _unmet(f"{expected.path} is not text; give the path of a value in it: {_short(text)}")
    _check_text(expected, [(text, True)], expected.path)


def _equal(value: Any, written: str) -> bool:
    if isinstance(value, str):
        return value == written
    try:
        wanted = json.loads(written)
    except ValueError:
        return False
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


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
