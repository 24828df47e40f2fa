"""What can be told of a block of commands at a glance: whether it is fit to run unasked.

A block with a placeholder is seldom valid bash, so these are patterns, and no grammar.
"""

import re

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

_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-?\s*(['"]?)\\?(\w+)\1([^\n]*)\n.*?^\t*\2$""", re.DOTALL | re.MULTILINE
)
QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", re.DOTALL)
_COMMENT = re.compile(r"(?<!\S)#[^\n]*")
_PREFIX = r"(?:if|then|else|elif|do|while|until|!|time|nohup|exec|env|nice|xargs|timeout|command(?! -[vV]))"
_START = rf"(?:^|[;&|({{`])[ \t]*(?:(?:{_PREFIX}|\w+=\S*|-\S+|\d\w*)[ \t]+){{0,9}}?(?:/\S*/)?"
_PROGRAM = re.compile(rf"{_START}({'|'.join(GUARDED)})(?![\w./=-])", re.MULTILINE)
_NESTED = re.compile(r"""(?:sh +-\w*c|\beval) +(["'])(.*?)\1|\$\((.*)""", re.DOTALL)
_CALLED = re.compile(rf"""(?:system|run|call|Popen|output)\(\s*\[?\s*f?["']({"|".join(GUARDED)})["' ]""")
_SYSTEM_WIDE = re.compile(
    r"\bpip3? +install\b.*--(?:system|break-system-packages)\b|/usr/\S*(?:pip3?|python3? +-m +pip) +install"
    r"|\b(?:make(?: +-\S+)* +install|cmake +--install)\b(?!.*(?:PREFIX|DESTDIR|prefix))"
)
_INTERACTIVE = re.compile(
    rf"{_START}(vim?|nvim|nano|emacs|code|\$EDITOR|h?top|watch|xdg-open|open|tail +-[fF](?!.*&)"
    r"|(?:hf auth|huggingface-cli|gh auth) login(?!.*token))(?!\S)|(--interactive)\b",
    re.MULTILINE,
)
_ENTERS = re.compile(
    r"\b(?:docker|podman|kubectl) +(?:run|exec)\b(?!.* (?:-\w*d\w*|--detach)\b).* -(?:it|ti|i +-t)\b"
)

_BARE_PLACEHOLDER = re.compile(
    r"(?<!<)<[A-Za-z](?:[\w.:/@|-]|[ ](?=[A-Za-z]))*>|(?<![^\s=])(?:\.\.\.|…)(?!\S)"
    r"|(?<!\S)\[(?:--?[a-z][^\]\n]*|[A-Z_]{4,}|options|args|[a-z]+[._][\w.]+)\]"
)
_PLACEHOLDER = re.compile(
    r"(?<![\w<])<(?!\w+\.h)(?=[^<>\n]*(?:(?i:your|token|key|path|name)|[A-Z]{3}|\w[_-]\w))"
    r"(?P<tag>[A-Za-z][\w ./-]*)>"
    r"|/?\bpath/to/[\w./-]*|(?<![\w${])(?:(?i:your[_-])[\w-]+|(?i:change_?me|replace_?me))\b(?! *=)"
    r"|\b[a-z]{2,4}[_-](?:x{3,}\b|\.\.\.)"
)


def bare(commands: str) -> str:
    """The commands less their here-documents, comments and quoted text, each on one line."""
    commands = _HERE_DOCUMENT.sub(r"\3", commands) if "<<" in commands else commands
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
    candidates = _PLACEHOLDER.finditer(_COMMENT.sub("", code))
    return next((found[0] for found in candidates if f"</{found['tag']}>" not in code), "")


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


def variables_set(commands: str) -> set[str]:
    return set(re.findall(r"(?m)^\s*(?:export +)?([A-Za-z_]\w*)=", commands))


def variables_read(code: str) -> set[str]:
    """Those read with no default."""
    return set(re.findall(r"""(?:\$\{?|environ\[["'])([A-Za-z_]\w*)\b(?!:?[-=])""", code))
