"""Read a block of prompts: what is typed, and what is shown as its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from guidegen.bash.scan import QUOTED
from guidegen.recipe import limits

# `$ `, `(venv) $ ` and `user@host:~/demo$ `. A bare `# ` is a comment far more often than root's prompt.
_PROMPT = re.compile(r"(?:\([\w.@-]+\) ?)?(?:\[?[\w.-]+@[\w.-]+[: ][^$]*)?\$(?: +|$)|(?P<python>>>>(?: |$))")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*(['\"]?)\\?([A-Za-z_]\w*)\1")
_OPENS = re.compile(r"(?:^|[;&|(\n]|\b(?:do|then))\s*(?:for|while|until|if|case)\s|\{(?!\S)")
_CLOSES = re.compile(r"[;&\n]\s*(?:done\b|fi\b|esac\b|\})")


@dataclass(frozen=True)
class Typed:
    text: str
    answer: str
    python: bool


def is_session(block: str) -> bool:
    """Whether its first line, comments aside, has a prompt."""
    lines = (line.strip() for line in block.splitlines())
    return bool(_PROMPT.match(next((line for line in lines if line and line[0] != "#"), "")))


@lru_cache(maxsize=limits.STEPS)
def read_session(block: str) -> Sequence[Typed]:
    first = next((line for line in block.splitlines() if line.strip()), "")
    margin = first[: len(first) - len(first.lstrip())]
    entries: list[tuple[list[str], list[str], bool]] = []
    for line in (line.removeprefix(margin) for line in block.splitlines()):
        typed, answer, python = entries[-1] if entries else ([], [], False)
        if typed and not answer and not python and _is_unfinished("\n".join(typed)):
            typed.append(re.sub(r"^>( |$)", "", line))
        elif python and not answer and re.match(r"\.\.\.( |$)", line):
            typed.append(line[4:])
        elif prompt := _PROMPT.match(line):
            entries.append(([line[prompt.end() :]], [], bool(prompt["python"])))
        else:
            answer.append(line)
    return [
        # A comment between prompts speaks of the next command, and is nothing that the last one printed.
        Typed(
            "\n".join(typed), re.sub(r"(?:(?:^|\n)(?:# .*)?)*\Z", "", "\n".join(answer)).strip("\n"), python
        )
        for typed, answer, python in entries
        if any(typed)
    ]


def _is_unfinished(command: str) -> bool:
    """Whether a terminal would ask for another line."""
    while here := _HERE_DOCUMENT.search(command):
        head, _, rest = command[here.end() :].partition("\n")
        if not (end := re.search(rf"^\t*{here[2]}$", rest, re.MULTILINE)):
            return True
        command = command[: here.start()] + head + rest[end.end() :]
    bare = QUOTED.sub(lambda quoted: "" if quoted[0][0] == "#" else "x", command).rstrip()
    return (
        bare.endswith(("\\", "|", "&&"))
        or "'" in bare
        or '"' in bare
        or bare.count("(") > bare.count(")")
        or len(_OPENS.findall(bare)) > len(_CLOSES.findall(bare))
    )
