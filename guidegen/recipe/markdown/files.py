"""Which blocks the reader saves as files, and under what names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from guidegen.bash import scan
from guidegen.bash.patterns import pattern
from guidegen.recipe.markdown import roles
from guidegen.recipe.markdown.blocks import Block
from guidegen.recipe.markdown.marks import Marked
from guidegen.recipe.markdown.outputs import says_output
from guidegen.recipe.markdown.roles import Role

_NEAR = 20
"""How many blocks further on a command that uses a file is looked for."""

_FILE = r"[\w~./-]{0,200}(?:\.[A-Za-z]\w*|Dockerfile|Makefile)"
_SAVE = pattern(
    r"(?<!will )(?<!should )(?<!to )\b(?:save|create|put|write|paste|copy)\b"
    rf"(?:[^.`]|\.\S){{0,80}}[`*]({_FILE})[`*](?:[^.`]|\.\S){{0,80}}[.:]?$",
    re.IGNORECASE,
)
_CAPTION = pattern(rf"[\s`*_]*(?:[Ff]ile(?:name)?:?[\s`*_]+)?({_FILE})[\s`*_:]*")
_FIRST_COMMENT = pattern(rf"(?:#!.*\n)?(?:#|//) *(?:[Ff]ile(?:name)?: *)?({_FILE}) *\n")
_NAME = pattern(rf"(?<![\w/:.$-])({_FILE})(?![\w/(-]|\.\w)")
_ADDS = pattern(r"\b(?:add|append)\b", re.IGNORECASE)
_EDITS = pattern(
    r"(?i)\b(?:save|create|put|write|paste|copy|edit|update|change|replace|add|make|open|so that)\b"
)
_GENERATES = pattern(r"(?m)^[\w-]+ (?:init|new|create|startproject)\b")
_REWRITES = pattern(
    r"(?i)\b(?:change|update|replace|rewrite|edit|modify) "
    r"(?:it|its contents?|(?:the|your|that) (?:file|script))\b"
)
_APPLICATION = pattern(r"(?<!\S)([a-z_]\w*):([A-Za-z_]\w*)(?!\S)")
_MADE = pattern(r"(?:>|\b(?:touch|tee|init|new|cp \S+|mv \S+)| -[oO]| --out\w*)[ =]*(?:\./)?([\w./-]+)")
_LABELS = {
    ".py": roles.PYTHON,
    ".sh": roles.SHELL,
    ".yml": ("yaml",),
    ".yaml": ("yml",),
    ".js": ("javascript",),
    ".ts": ("typescript",),
    ".rs": ("rust",),
    ".rb": ("ruby",),
    ".md": ("markdown",),
    ".cfg": ("ini",),
    ".conf": ("ini", "nginx"),
    ".jsonl": ("json",),
    "": ("env", "dotenv", "ini", "docker", "dockerfile", "make", "makefile", "gitignore"),
}
# Files that a tool finds unasked.
_FOUND_BY = {
    r"test_\w+\.py|\w+_test\.py|conftest\.py": r"\bpytest\b|\bunittest\b",
    r"app\.py|wsgi\.py|main\.py": r"\b(?:flask|fastapi) ",
    r"setup\.py": r"\binstall\b|\bbuild\b",
    r"noxfile\.py": r"\bnox\b",
    r"__init__\.py": r"",
}


@dataclass(frozen=True)
class Saved:
    name: str
    content: str
    guess: str = ""
    """What the name rests on, unless a mark, a title or the words before the block give it."""
    used: bool = True
    """Whether anything runs or imports it before it is written again."""


def files_of(
    blocks: Sequence[Marked], parts: Sequence[Role], exists: Callable[[str], bool]
) -> dict[int, Saved]:
    """By the index of the block. `exists` says whether the repository has a file."""
    finder = _Finder(blocks, parts, exists)
    for index in range(len(blocks)):
        finder.by_its_own_words(index)
        finder.by_a_command(index)
    return {index: finder.finished(index) for index in sorted(finder.saved)}


def _fits(name: str, role: Role) -> bool:
    """Whether a file of this name would hold such a block."""
    path = PurePosixPath(name)
    if role.kind in ("session", "picture"):
        return False
    if role.label in (path.suffix[1:] or None, path.name.lower(), *_LABELS.get(path.suffix, ())):
        return True
    if path.suffix == ".py" or role.kind == "python":
        return path.suffix == ".py" and role.kind == "python"
    if path.name.startswith(".env") and role.kind == "run":
        return all("=" in line for line in scan.bare(role.text).split("\n") if line.strip())
    is_plain = role.label in ("", *roles.PLAIN)
    return is_plain and (not role.familiar or path.suffix == ".sh")


def _mention(name: str) -> re.Pattern[str]:
    """How code refers to that file: by its name or, if it is Python, as a module."""
    path = PurePosixPath(name)
    ways = [rf"(?<![\w.-]){re.escape(path.name)}(?![\w-])"]
    if path.suffix == ".py":
        stem = re.escape(path.parent.name if path.stem == "__main__" else path.stem)
        ways += [rf"(?:\b(?:import|from)|-m|--app) +[\w., ]{{0,200}}?\b{stem}\b", rf"\b{stem}:[A-Za-z_]"]
        ways += [tool for names, tool in _FOUND_BY.items() if re.fullmatch(names, path.name)]
    return re.compile("|".join(ways))


class _Finder:
    def __init__(
        self, blocks: Sequence[Marked], parts: Sequence[Role], exists: Callable[[str], bool]
    ) -> None:
        self._blocks, self._roles, self._exists = blocks, parts, exists
        self._code = [
            "" if "skip" in marked.keys else "\n".join(text for text, _ in role.code)
            for marked, role in zip(blocks, parts, strict=True)
        ]
        self.saved: dict[int, Saved] = {}
        self._written: dict[str, str] = {}
        self._named: set[str] = set()
        """Files that a command has named by now, and so may have made."""

    def by_its_own_words(self, index: int) -> None:
        marked, role = self._blocks[index], self._roles[index]
        if "file" in marked.keys:
            self._save(index, marked.keys["file"])
        elif not marked.keys.keys().isdisjoint(("as", "output")) or self._shows_what_was_made(index):
            return
        elif name := self._stated(marked.block, role) or self._caption(index):
            self._save(index, name)
        elif name := self._hinted(index):
            self._save(index, name, f"it was saved as {name}, which the words near it name")

    def _shows_what_was_made(self, index: int) -> bool:
        """After `tool init`, "`tool.toml` contains:" does not ask the reader to write that file."""
        block = self._blocks[index].block
        if self._roles[index].kind != "language" or not says_output(block) or _EDITS.search(block.lead):
            return False
        return any(map(_GENERATES.search, self._code[max(0, index - _NEAR) : index]))

    def _stated(self, block: Block, role: Role) -> str:
        if re.fullmatch(_FILE, title := roles.title(block)):
            return title
        said = _SAVE.search(block.lead)
        if not said or (said[1] in block.text and role.kind != "python"):
            return ""
        is_data = role.kind == "language" and PurePosixPath(said[1]).suffix not in (".py", ".sh")
        return said[1] if is_data or _fits(said[1], role) else ""

    def _caption(self, index: int) -> str:
        """A name alone above the block. Below commands that name it, it may be what they have made."""
        block = self._blocks[index].block
        above = block.lead or (block.heading.text if block.heading and self._opens_section(index) else "")
        found = _CAPTION.fullmatch(above)
        if not found or not _fits(found[1], self._roles[index]):
            return ""
        is_made = self._follows_commands(index) and found[1] in self._code[index - 1]
        return "" if is_made and found[1] not in self._written else found[1]

    def _hinted(self, index: int) -> str:
        block, role = self._blocks[index].block, self._roles[index]
        names = _NAME.findall(" ".join(block.prose[-2:])[-600:])[::-1]
        if names and role.kind != "python" and says_output(block) and self._follows_commands(index):
            return ""  # "`a.json` now looks like this" shows what a command has made
        noted = _FIRST_COMMENT.match(block.text)
        for name in [noted[1]] if noted else names:
            is_own = role.kind == "run" and name in block.text and not noted
            if _fits(name, role) and not is_own and self._is_used(name, index):
                return name
        return ""

    def _opens_section(self, index: int) -> bool:
        return index == 0 or self._blocks[index - 1].block.heading is not self._blocks[index].block.heading

    def _follows_commands(self, index: int) -> bool:
        return not self._opens_section(index) and bool(self._code[index - 1]) and index - 1 not in self.saved

    def _save(self, index: int, name: str, guess: str = "") -> None:
        block = self._blocks[index].block
        content, earlier = block.text, self._written.get(name)
        if (
            guess
            and _ADDS.search(block.lead)
            and earlier
            and earlier.split("\n")[0] not in content.split("\n")
        ):
            content, guess = earlier + content, f"it was added to the end of {name}"
        self.saved[index] = Saved(name, content, guess)
        if "skip" not in self._blocks[index].keys:
            self._written[name] = content
        self._named.add(PurePosixPath(name).name)

    def by_a_command(self, index: int) -> None:
        """A file that a command needs, and nothing has made, is the block before that could be it."""
        if index in self.saved or self._roles[index].kind == "python":
            return
        code = scan.bare(self._code[index])
        self._named.update(PurePosixPath(name).name for name in _MADE.findall(code))
        wanted = dict.fromkeys(_NAME.findall(code), "")
        wanted |= {f"{module}.py": name for module, name in _APPLICATION.findall(code)}
        for name, defined in wanted.items():
            source = self._source(name, defined, index)
            if source is not None:
                self._save(source, name, f"it was saved as {name}, which {self._line(index)} needs")
            self._named.add(PurePosixPath(name).name)

    def _line(self, index: int) -> str:
        return f"line {self._blocks[index].block.place.line}"

    def _source(self, name: str, defined: str, user: int) -> int | None:
        """Of the blocks since the last commands."""
        is_new = PurePosixPath(name).name not in self._named
        if not is_new and name not in self._written:
            return None
        for index in range(user - 1, max(-1, user - 4), -1):
            role = self._roles[index]
            if index in self.saved and (not is_new or _fits(name, role)):
                break  # that block has a name of its own, so the command's may be rot
            if self._could_be(index, name, defined) and (is_new or self._is_new_version(index, name)):
                return None if is_new and self._exists(name) else index
        return None

    def _could_be(self, index: int, name: str, defined: str) -> bool:
        marked, role = self._blocks[index], self._roles[index]
        if marked.keys or (role.label in ("", *roles.PLAIN) and role.kind != "python"):
            return False
        if role.kind == "run":
            return name.endswith(".sh") and role.text.startswith("#!")
        noted = _FIRST_COMMENT.match(marked.block.text)
        said = {
            PurePosixPath(other)
            for other in _NAME.findall(marked.block.lead + (f" {noted[1]}" if noted else ""))
        }
        if (
            any(other.suffix == PurePosixPath(name).suffix for other in said)
            and PurePosixPath(name) not in said
        ):
            return False  # the words call it something else, so the command's name may be rot
        is_answer = role.kind != "python" and says_output(marked.block) and self._follows_commands(index)
        return _fits(name, role) and role.kind != "unclear" and defined in role.text and not is_answer

    def _is_new_version(self, index: int, name: str) -> bool:
        """The words say so, or it is a whole program that defines what the file did."""
        role = self._roles[index]
        if _REWRITES.search(self._blocks[index].block.lead):
            return True
        defines = re.compile(r"(?m)^(?:(?:async )?def \w+|class \w+|\w+ =|if __name__)")
        old = set(defines.findall(self._written[name]))
        return bool(old) and old <= set(defines.findall(role.text))

    def _is_used(self, name: str, index: int) -> bool:
        mention = _mention(name)
        return any(mention.search(code) for code in self._code[index + 1 : index + _NEAR] if code)

    def finished(self, index: int) -> Saved:
        saved = self.saved[index]
        if "file" in self._blocks[index].keys or not saved.name.endswith((".py", ".sh")):
            return saved
        mention = _mention(saved.name)
        for other in range(max(0, index - _NEAR), min(index + 5 * _NEAR, len(self._code))):
            file = self.saved.get(other)
            if file and file.name == saved.name:
                if other > index and saved.content not in file.content:
                    break
            elif (other > index or file) and self._code[other] and mention.search(self._code[other]):
                return saved
        return replace(saved, used=False)


def not_given(picture: str, files: Mapping[int, Saved], commands: str) -> list[str]:
    """The files that a picture of folders shows beside the guide's own, and of a kind with one of those."""
    own = {PurePosixPath(saved.name).name for saved in files.values()}
    shown = [PurePosixPath(name) for name in _NAME.findall(picture)]
    kinds = {path.suffix for path in shown if path.name in own}
    others = (path.name for path in shown if path.suffix in kinds and path.name not in own)
    return [
        name
        for name in others
        if name != "__init__.py" and not re.search(rf"[>/] ?{re.escape(name)}", commands)
    ]


def speaks_of_a_file(block: Block, role: Role) -> str:
    """The name of a file in the words before it, which it may be a part of."""
    names = _NAME.findall(block.lead)
    return next((name for name in reversed(names) if _fits(name, role)), "")
