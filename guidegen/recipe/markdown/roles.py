"""What a block holds, by its label and by what bash and Python make of its text."""

import ast
import builtins
import difflib
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from guidegen.bash import scan
from guidegen.bash.patterns import pattern
from guidegen.bash.syntax import complaints
from guidegen.recipe.markdown.blocks import Block
from guidegen.recipe.markdown.marks import Marked
from guidegen.recipe.session import TIMING_MAGIC, is_session, parse_python, read_session


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELL = _words("bash sh shell zsh ksh shell-script shellscript commandline command-line cmdline cli prompt")
PYTHON = _words("python python3 py py3 ipython ipython3 code-cell testcode testsetup")
CONSOLE = _words(
    "console shell-session shellsession sh-session bash-session terminal shell-console pycon doctest"
)
PLAIN = _words("text txt plain plaintext none no-highlight nohighlight output testoutput stdout log ansi")
_ABOUT_TEXT = _words("markdown md mdx myst rst diff patch tex latex")
_OTHER_SHELL = _words(
    "powershell pwsh ps ps1 posh bat batch cmd dos doscon winbatch fish csh tcsh nu nushell"
)
_LANGUAGES = _words(
    """json json5 jsonc jsonl ndjson yaml yml toml ini cfg conf config properties env dotenv csv tsv xml html
    svg css scss sass less js javascript jsx mjs cjs ts typescript tsx vue svelte astro c h cpp c++ cc cuda cs
    csharp c# java kotlin kt scala groovy gradle go golang rust rs ruby rb php perl lua r julia swift dart zig
    haskell elixir erlang ocaml clojure lisp vim sql graphql proto protobuf http nginx apache caddyfile hcl tf
    terraform nix docker dockerfile make makefile cmake jinja jinja2 j2 django mermaid plantuml dot math
    bibtex bib gitignore regex mlir llvm asm pytb py3tb traceback tree requirements cython pyi"""
)
TOOLS = _words(
    """unzip curl wget git jq tree pipx uv uvx poetry pdm hatch pytest tox nox node npm npx yarn pnpm cargo
    rustc gcc g++ clang cmake make java mvn ruby sqlite3"""
)
"""Programs that many a guide expects its reader to have."""
_PROGRAMS = TOOLS.union(
    scan.GUARDED,
    _words(
        """cd ls cat echo printf mkdir rmdir touch cp mv rm ln chmod export unset source . alias pwd grep sed
        awk wc head tail tee tar gzip bash sh python python3 pip pip3"""
    ),
)
_KNOWN = SHELL | CONSOLE | PLAIN | {""}

_LABEL = pattern(r"(?:\{(?:code|code-block|sourcecode)\} *|\{? *\.?)([\w+#-]*)(?![\w=-])")
_TITLE = pattern(
    r"""\b(?:title|filename|caption)=(?:"([^"]*)"|'([^']*)'|([^\s}]+))|^\w+(?::| +\[)([^\s\]]+)"""
    r"""|^\w+ +([\w./-]+\.\w+)$"""
)
_COMMAND_WORD = pattern(
    r"[A-Za-z_]\w*(?:\[.*\])?\+?=.*|\w+\(\).*|(?:[a-z_.~/][\w./+-]*|\"\"|\$.+);?|\[\[?|[:!({].*"
)
_ASSIGNMENT_OR_SCRIPT = pattern(r"[A-Z_][A-Z0-9_]*=|\./")
_BRANCH = pattern(r"[\s│|]*(?:[├└][─-]|[|`+\\]--)")
_HTML = pattern(r"\s*</?(?:a|p|div|img|br|picture|source|table|h\d|span|sub|summary)[ >]")
_INSTALLED = pattern(r"\b(?:install|add) (.*)")
_HARMLESS_MAGIC = pattern(r"(?m)^%(?:matplotlib|config|autoreload|load_ext autoreload)\b.*")
_SHELL_ESCAPE = pattern(r"(?m)^(?:!|%(?=pip |cd )|%%(?:bash|sh)$)")
_CODE_IN_A_DIRECTIVE = pattern(r"(?m)>>> |code-block|^ +(?:import |from \S+ import |def |\$ )")
_TELLS_TO_RUN = pattern(r"\b(?:run|running|execute|type|enter|commands?)\W*$", re.IGNORECASE)
_CONDITION = pattern(
    r"\W*If you(?:'re| are| already| have an?| use)\b"
    r"|.{0,200}\bPython \d\.\d+(?:\+| (?:and|or) (?:later|newer|up))"
)

Kind = Literal["run", "python", "session", "unclear", "picture", "language"]


@dataclass(frozen=True)
class Role:
    """The first three kinds are keys of a step. What is `unclear` may be commands, a file or an answer."""

    kind: Kind
    label: str
    text: str
    guess: str = ""
    """What the kind rests on, if not on a label or a prompt. Of what is `unclear`: why it is."""
    familiar: bool = False
    """It starts with a program that is known, or it is Python that imports."""

    @cached_property
    def code(self) -> list[tuple[str, bool]]:
        """What it would have the machine do, and whether each piece is Python."""
        if self.kind == "session":
            return [(typed.text, typed.python) for typed in read_session(self.text)]
        return [(self.text, self.kind == "python")] if self.kind in ("run", "python") else []

    @property
    def is_python(self) -> bool:
        return bool(self.code) and all(python for _, python in self.code)


def title(block: Block) -> str:
    found = _TITLE.search(block.info)
    return next(filter(None, found.groups()), "") if found else ""


def tells_to_run(block: Block) -> bool:
    return bool(_TELLS_TO_RUN.search(block.lead))


def has_a_condition(block: Block) -> bool:
    """Whether the words before it are for a reader who has something that the guide did not give."""
    return bool(_CONDITION.match(block.lead.rpartition(". ")[2]))


def roles_of(blocks: Sequence[Marked], aliases: Mapping[str, str]) -> list[Role]:
    labels = [_label(marked.block, aliases) for marked in blocks]
    texts = [marked.block.text for marked in blocks]
    foreign = PYTHON | _LANGUAGES | _ABOUT_TEXT | _OTHER_SHELL
    maybe_bash = [
        t for t, label in zip(texts, labels, strict=True) if label not in foreign and not is_session(t)
    ]
    unparsed = complaints(text.strip("\n") for text in maybe_bash)
    reader = _Roles(unparsed)
    roles = []
    for marked, label in zip(blocks, labels, strict=True):
        role = reader.role(marked.block, label)
        roles.append(_as_marked(role, marked.keys["as"]) if "as" in marked.keys else role)
        reader.learn(roles[-1])
    return roles


def _label(block: Block, aliases: Mapping[str, str]) -> str:
    found = _LABEL.match(block.info)
    label = found[1].lower() if found else ""
    return aliases.get(label, label)


def _as_marked(role: Role, language: str) -> Role:
    if is_session(role.text):
        return Role("session", role.label, role.text)
    is_python = role.kind == "python" or (role.kind == "unclear" and role.label in PYTHON)
    python = language == "python" if language else is_python
    return Role("python" if python else "run", role.label, role.text)


class _Roles:
    def __init__(self, unparsed: Mapping[str, str]) -> None:
        self._unparsed = unparsed
        self._programs = set(_PROGRAMS)

    def learn(self, role: Role) -> None:
        """What the guide has run or installed is a program from then on."""
        for text, python in role.code:
            if not python:
                self._programs.update(scan.first_words(text)[:1] if not role.guess else ())
                self._programs.update(re.findall(r"(?<![\w-])\w[\w-]+", " ".join(_INSTALLED.findall(text))))

    def role(self, block: Block, label: str) -> Role:
        text = block.text
        if label in _ABOUT_TEXT or label in _OTHER_SHELL:
            return Role("language", label, text)
        if is_session(text) and (session := _session(text, label)):
            return session
        if label in CONSOLE and self._has_roots_prompt(text):
            return Role("session", label, re.sub(r"(?m)^# ", "$ ", text), "its # was taken for a prompt")
        if label in PYTHON:
            return _python(text, label)
        if label in _LANGUAGES:
            return Role("language", label, text)
        if _is_tree(text) or (not label and _HTML.match(text)):
            return Role("picture", label, text)
        if block.info.startswith("{") and label not in _KNOWN and not _CODE_IN_A_DIRECTIVE.search(text):
            return Role("language", label, text)  # a directive of MyST, such as `{toctree}`
        return self._shell(text, label) if label in SHELL else self._unlabelled(block, label)

    def _is_familiar(self, word: str) -> bool:
        return word in self._programs or bool(_ASSIGNMENT_OR_SCRIPT.match(word))

    def _has_roots_prompt(self, text: str) -> bool:
        """A program follows each `#`, and no other line could be the command that a comment speaks of."""
        return text.startswith("# ") and all(
            self._is_familiar(word) == bool(sign) and (sign or not re.search(r" --?[a-z]", rest))
            for sign, word, rest in re.findall(r"(?m)^(# )?(\S+)(.*)", text)
        )

    def _shell(self, text: str, label: str) -> Role:
        words = scan.first_words(text)
        complaint = self._unparsed.get(text.strip("\n"))
        familiar = bool(words) and self._is_familiar(words[0])
        if (
            words
            and not familiar
            and _is_odd(words[0])
            and not re.match(r"[A-Z]\w+ (?:--?[a-z]|\S+\.\w)", text)
        ):
            return Role("unclear", label, text, f"'{words[0][:40]}' is no command")
        if complaint and not scan.placeholder(text).startswith("<"):
            return Role("unclear", label, text, f"bash can't parse it: {complaint}", familiar)
        odd = "" if "case " in text else next((word for word in words if _is_odd(word)), "")
        guess = f"its line that starts with '{odd[:40]}' was taken for a command" if odd else ""
        return Role("run", label, text, guess, familiar)

    def _unlabelled(self, block: Block, label: str) -> Role:
        text = block.text
        named = f"its label is '{label}'" if label else "it has no label"
        tree = parse_python(text) if "import " in text or "print(" in text else None
        if tree and re.search(r"(?m)^(?:import |from \S+ import |print\()", text):
            return Role("python", label, text, f"{named}, and it was taken for Python", familiar=True)
        role = self._shell(text, label)
        is_slip = len(label) > 2 and difflib.get_close_matches(label, [*SHELL, *CONSOLE], 1, 0.75)
        is_told = is_slip or tells_to_run(block) or re.match(r"\S+(?: [\w./-]+)* --?[a-z]", text.lstrip())
        if role.kind == "run" and not role.guess and (role.familiar or is_told):
            return Role("run", label, text, f"{named}, and it was taken for commands", role.familiar)
        return Role("unclear", label, text, f"{named}, and it may be commands, a file or output")


def _is_tree(text: str) -> bool:
    """A picture of folders: each line is a branch, or one name."""
    lines = [line for line in text.split("\n") if line.strip()]
    others = [line for line in lines if not _BRANCH.match(line)]
    return len(others) < len(lines) and all(
        re.fullmatch(r"[\s│|]*\S+\s*(?:#.*)?|\d+ director.*", o) for o in others
    )


def _is_odd(word: str) -> bool:
    return not _COMMAND_WORD.fullmatch(word) and not re.match(r"[|&<>)}]|[\w*]+[)<>|&;]", word)


def _session(text: str, label: str) -> Role | None:
    if label in SHELL or label in CONSOLE:
        return Role("session", label, text)
    first = next(iter(read_session(text)), None)
    if not first or not (first.python or _COMMAND_WORD.fullmatch(first.text.split()[0])):
        return None
    is_usual = re.search(r"(?m)^\W*(?:\$ |>>> |In \[)", text) or first.text.split()[0] in _PROGRAMS
    if not is_usual and label and label not in PLAIN:
        return None
    return Role("session", label, text, "" if is_usual else "the sign that opens it was taken for a prompt")


def _python(text: str, label: str) -> Role:
    if parse_python(text):
        return Role("python", label, text)
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    if all(map(_SHELL_ESCAPE.match, lines)) or text.startswith(("%%bash\n", "%%sh\n")):
        return Role("run", label, _SHELL_ESCAPE.sub("", text), familiar=True)
    plain = _HARMLESS_MAGIC.sub("", TIMING_MAGIC.sub("", textwrap.dedent(text)))
    if parse_python(plain):
        return Role("python", label, plain, "it was run without its margin and IPython's magics")
    return Role("unclear", label, text, "Python can't parse it")


def bound_names(tree: ast.AST) -> set[str]:
    """Every name that Python code gives a value to, in any scope."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(getattr(node, "name", None), str):
            names.add(getattr(node, "name", ""))
    return names


def free_names(tree: ast.AST) -> set[str]:
    """Those that it takes from earlier code."""
    read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return read - bound_names(tree) - vars(builtins).keys() - {"__file__"}
