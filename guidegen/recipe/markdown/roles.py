"""What a block is by its label and the words before it: commands, a file, output, or something to read."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from guidegen.recipe.markdown.blocks import Block
from guidegen.recipe.session import is_session

SHELL = ("bash", "sh", "shell", "zsh", "shell-script", "shellscript")
PYTHON = ("python", "python3", "py", "py3")
CONSOLE = ("console", "shell-session", "shellsession", "sh-session", "bash-session", "terminal", "pycon", "")
PLAIN = ("text", "txt", "plain", "plaintext", "none", "output", "log")

_LANGUAGE = re.compile(r"(?:\{code(?:-block)?\} +|\{? *\.?)([\w+#-]+)(?![\w=-])")
_TITLE = re.compile(r"""\b(?:title|filename)=(?:"([^"]*)"|'([^']*)'|([^\s}]+))|^\w+(?::| +\[)([^\s\]]+)""")
_FILE = r"[\w~./-]*(?:\.[A-Za-z]\w*|Dockerfile|Makefile)"
_SAVE = re.compile(
    r"(?<!will )(?<!should )(?<!to )\b(?:save|create|put|write|paste|copy)\b"
    rf"(?:[^.`]|\.\S){{0,80}}[`*]({_FILE})[`*](?:[^.`]|\.\S){{0,80}}[.:]?$",
    re.IGNORECASE,
)
_SUFFIXES = {".py": PYTHON, ".sh": SHELL, ".yml": ("yaml",), ".js": ("javascript",), ".md": ("markdown",)}
_OUTPUT = re.compile(
    r"\b(?:outputs?|prints?|printed|(?:should|will|'ll|you) (?:now |then )?(?:see|get)|results?|returns?"
    r"|responses?|responds|answers?|looks? (?:something )?like|until|shows|displays|gives|produces)\b",
    re.IGNORECASE,
)
# Words so plain that they make output of a block that is labelled as shell.
_ONLY_OUTPUT = re.compile(
    r"(?:\W*(?:(?:expected|example|sample|the) )?(?:output|result)|.*\b(?:should see|prints|outputs)"
    r"|.*\b(?:should|will) (?:print|output)|.*\boutput (?:(?:should|will) )?(?:be|is|looks?))"
    r"(?: (?:an?|the|something|like|similar|to|this|following|output|as|follows))*\W*",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"\b(?:run|running|execute|type|use|enter|commands?|with)\W*$", re.IGNORECASE)


def language(block: Block) -> str:
    return found[1].lower() if (found := _LANGUAGE.match(block.info)) else ""


def _title(block: Block) -> str:
    return next(filter(None, found.groups()), "") if (found := _TITLE.search(block.info)) else ""


def kind(block: Block) -> str:
    """The key of the step that would run it, or nothing."""
    label = language(block)
    if label in (*SHELL, *PYTHON, *CONSOLE) and is_session(block.text):
        return "session"
    return "run" if label in SHELL else "python" if label in PYTHON else ""


def file_name(block: Block, later: Sequence[Block]) -> str:
    """The name in its title, in "Save this as `app.py`:", or in a first comment that a later block uses."""
    if re.fullmatch(_FILE, title := _title(block)):
        return title
    label = language(block)
    if label in CONSOLE[:-1] or is_session(block.text):
        return ""
    if (said := _SAVE.search(block.lead[-300:])) and (label in PYTHON or said[1] not in block.text):
        name = PurePosixPath(said[1])
        fitting = (name.suffix[1:], name.name.lower(), *_SUFFIXES.get(name.suffix, ()))
        return said[1] if label in fitting or label not in (*SHELL, *PYTHON, "") else ""
    if label not in SHELL and (noted := re.match(rf"(?:#|//) *(?:[Ff]ile: *)?({_FILE}) *\n", block.text)):
        use = re.compile(rf"(?<![\w-]){re.escape(PurePosixPath(noted[1]).stem)}(?:[.:]\w| import\b|$)", re.M)
        return noted[1] if any(use.search(other.text) for other in later[:20] if kind(other)) else ""
    return ""


def is_output(block: Block) -> bool:
    """Given that it follows a block of commands."""
    label = language(block)
    if is_session(block.text):
        return False
    if (
        label == "output"
        or _ONLY_OUTPUT.fullmatch(_title(block))
        or _ONLY_OUTPUT.fullmatch(block.lead[-300:])
    ):
        return label not in PYTHON
    if not block.lead:
        return label in PLAIN
    sentence = block.lead.rpartition(". ")[2]
    return (
        label in (*PLAIN, *CONSOLE, "json")
        and bool(_OUTPUT.search(sentence))
        and not _COMMAND.search(sentence)
    )
