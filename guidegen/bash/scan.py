"""What can be told of a block of commands at a glance: whether it is fit to run unasked.

A block with a placeholder is seldom valid bash, so these are patterns, and no grammar.
"""

import re
from collections.abc import Iterator

from guidegen.bash.patterns import pattern

GUARDED = (
    *(
        "sudo",
        "su",
        "doas",
        "systemctl",
        "ssh",
        "scp",
        "docker",
        "docker-compose",
        "podman",
        "kubectl",
        "helm",
    ),
    *(
        "apt",
        "apt-get",
        "dnf",
        "yum",
        "zypper",
        "pacman",
        "apk",
        "snap",
        "brew",
        "conda",
        "mamba",
        "micromamba",
    ),
)
"""Programs that reach past a scratch environment."""

_HERE_START = pattern(r"""(?<!<)<<-?\s*(['"]?)\\?([A-Za-z_]\w*)\1""")
_OPENS = pattern(r"(?:^|[;&|(]|\b(?:do|then))\s*(?:for|while|until|if|case)\s|\{(?!\S)")
_CLOSES = pattern(r"(?:^|[;&])\s*(?:done\b|fi\b|esac\b|\})")
QUOTED = pattern(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", re.DOTALL)
_COMMENT = pattern(r"(?<!\S)#[^\n]*")
_PREFIX = r"(?:if|then|else|elif|do|while|until|!|time|nohup|exec|env|nice|xargs|timeout|command(?! -[vV]))"
_SETTING = r"(?:\w+=|-)[^\s;]{0,500}"
_START = rf"(?:^|[;&|({{`])[ \t]*(?:(?:{_PREFIX}|{_SETTING}|\d\w*)[ \t]+){{0,9}}?(?:/\S*/)?"
_PROGRAM = pattern(rf"{_START}({'|'.join(GUARDED)})(?![\w./=-])", re.MULTILINE)
_NESTED = pattern(r"""(?:sh +-\w*c|\beval) +(["'])(.*?)\1|\$\((.*)""", re.DOTALL)
_CALLED = pattern(rf"""(?:system|run|call|Popen|output)\(\s*\[?\s*f?["']({"|".join(GUARDED)})["' ]""")
_SYSTEM_WIDE = pattern(
    r"\bpip3? +install\b.{0,500}--(?:system|break-system-packages)\b"
    r"|/usr/\S*(?:pip3?|python3? +-m +pip) +install"
    r"|\b(?:make(?: +-\S+)* +install|cmake +--install)\b(?!.*(?:PREFIX|DESTDIR|prefix))"
)
_INTERACTIVE = pattern(
    rf"{_START}(vim?|nvim|nano|emacs|code|\$EDITOR|h?top|watch|xdg-open|open|tail +-[fF](?!.*&)"
    r"|(?:hf auth|huggingface-cli|gh auth) login(?!.*token))(?!\S)|(--interactive)\b",
    re.MULTILINE,
)
_ENTERS = pattern(
    r"\b(?:docker|podman|kubectl) +(?:run|exec)\b(?!.* (?:-\w*d\w*|--detach)\b).* -(?:it|ti|i +-t)\b"
)

_BARE_PLACEHOLDER = pattern(
    r"(?<!<)<[A-Za-z](?:[\w.:/@|-]|[ ](?=[A-Za-z]))*>|(?<![^\s=])(?:\.\.\.|…)(?!\S)"
    r"|(?<!\S)\[(?:--?[a-z][^\]\n]*|[A-Z_]{4,}|options|args|[a-z]+[._][\w.]+)\]"
)
_USAGE = pattern(r"\b[Uu]sage:.*")
_PLACEHOLDER = pattern(
    r"(?<![\w<])<(?!\w+\.h)(?=[^<>\n]*(?:(?i:your|token|key|path|name)|[A-Z]{3}|\w[_-]\w))"
    r"(?P<tag>[A-Za-z][\w ./-]*)>"
    r"|/?\bpath/to/[\w./-]*|(?<![\w${])(?:(?i:your[_-])[\w-]+|(?i:change_?me|replace_?me))\b(?! *=)"
    r"|\b[a-z]{2,4}[_-](?:x{3,}\b|\.\.\.)"
)


def _here_documents(commands: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is the text of a here-document."""
    lines = commands.split("\n")
    last_of = {line.lstrip("\t"): number for number, line in enumerate(lines)}
    end = ""
    for number, line in enumerate(lines):
        if end:
            end = "" if line.lstrip("\t") == end else end
            yield line, True
        elif (start := _HERE_START.search(line)) and last_of.get(start[2], 0) > number:
            end = start[2]
            yield line[: start.start()] + line[start.end() :], False
        else:
            yield line, False


def bare(commands: str) -> str:
    """The commands less their here-documents, comments and quoted text, each on one line."""
    if "<<" in commands:
        commands = "\n".join(line for line, is_text in _here_documents(commands) if not is_text)
    return QUOTED.sub(lambda found: {"#": "", "\\": found[0][1:].strip()}.get(found[0][0], '""'), commands)


def guarded_programs(code: str, *, python: bool = False) -> list[str]:
    if not any(name in code for name in GUARDED):
        return []
    if python:
        return _CALLED.findall(code)
    nested = (found[2] or found[3] or "" for found in _NESTED.finditer(_COMMENT.sub("", code)))
    text = "\n".join(map(bare, [code, *nested])).replace("sudo ", "sudo;")
    return list(dict.fromkeys(_PROGRAM.findall(text)))


def placeholder(code: str, *, python: bool = False) -> str:
    if not python and (found := _BARE_PLACEHOLDER.search(bare(code))):
        return found[0]
    # In the text of a file, `<name>` is as a rule a program's usage, unless it is given as a value.
    lines = _here_documents(code)
    text = "\n".join(
        re.sub(r"(?<=[\w>\]] )<[\w -]+>", "", line) if is_text else line for line, is_text in lines
    )
    text = _USAGE.sub("", _COMMENT.sub("", text))
    closed = set(re.findall(r"</([\w ./-]+)>", code))
    return next((found[0] for found in _PLACEHOLDER.finditer(text) if found["tag"] not in closed), "")


def obstacle(commands: str) -> str:
    """What else keeps shell commands from running unasked, as a clause."""
    text = bare(commands)
    if _SYSTEM_WIDE.search(text):
        return "it installs for the whole system"
    if found := _INTERACTIVE.search(text):
        return f"'{found[1] or found[2]}' waits for a person"
    return ""


def enters_container(commands: str) -> bool:
    text = bare(commands)
    return bool(_ENTERS.search(text)) and ("--rm" not in text or bool(re.search(r"sh\s*$", text)))


def first_words(commands: str) -> list[str]:
    """The word that opens each command that starts a line."""
    return [line.split(maxsplit=1)[0] for line in bare(commands).split("\n") if line.strip()]


class Terminal:
    """Takes a command line by line, as a terminal does."""

    def __init__(self) -> None:
        self._ends: list[str] = []
        self._quote = self._last = ""
        self._brackets = self._compounds = 0

    @property
    def in_text(self) -> bool:
        """Whether the next line is a part of a here-document or of quoted text."""
        return bool(self._quote or (self._ends and not self._last.endswith("\\")))

    def wants_more(self, line: str) -> bool:
        if not self.in_text or self._quote:
            self._read(self._quote + line)
        elif line.lstrip("\t") == self._ends[0]:
            del self._ends[0]
        is_open = self._ends or self._quote or self._brackets > 0 or self._compounds > 0
        return bool(is_open or self._last.endswith(("\\", "|", "&&")))

    def _read(self, line: str) -> None:
        code = QUOTED.sub(lambda quoted: "" if quoted[0][0] == "#" else "x", line).rstrip()
        quote = re.search("['\"]", code)
        self._quote, self._last = (quote[0], code[: quote.start()]) if quote else ("", code)
        if "<<" in self._last:
            self._ends += [found[2] for found in _HERE_START.finditer(line)]
        self._brackets += self._last.count("(") - self._last.count(")")
        self._compounds += len(_OPENS.findall(self._last)) - len(_CLOSES.findall(self._last))
