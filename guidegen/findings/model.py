"""One explained cause of a failure, and findings as text for a terminal."""

import re
import textwrap
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

UNKNOWN = "unknown-error"
"""The kind of a telling line that no rule knows."""


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: str
    message: str
    """Quotes the log."""
    count: int = 1
    advice: str = ""
    meaning: str = ""
    details: dict[str, str] = {}
    """Such as `location`, `operation`, `dispatch` and `target`, where the log has them."""
    line: int | None = None
    """The number of the quoted line in its log."""


WIDTH = 100


def _labelled(label: str, text: str) -> str:
    wrapper = textwrap.TextWrapper(WIDTH, "   ", "     ", break_long_words=False, break_on_hyphens=False)
    # A command that is broken across lines can't be copied.
    kept = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\xa0"), " ".join(text.split()))
    return wrapper.fill(f"{label}: {kept}").replace("\xa0", " ")


def describe(findings: Iterable[Finding]) -> str:
    """A numbered list. A message and its details are never wrapped, so that they can be copied."""
    entries = []
    for number, finding in enumerate(findings, 1):
        notes = [f"line {finding.line}"] if finding.line else []
        notes += [f"{finding.count} times"] if finding.count > 1 else []
        lines = [f"{number}. {finding.kind}" + (f" ({', '.join(notes)})" if notes else "")]
        lines.append(f"   {finding.message}")
        lines += [f"   {name}: {value}" for name, value in finding.details.items()]
        lines += [_labelled("Meaning", finding.meaning)] if finding.meaning else []
        lines += [_labelled("Try", finding.advice)] if finding.advice else []
        entries.append("\n".join(lines))
    return "\n\n".join(entries)
