"""What the audit of one plan knows so far: its findings, the files that were made, and what is installed."""

import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from guidegen.audit.answers import Answers
from guidegen.audit.command import INHERITED_PATH, ROOT, UNKNOWN, Command, is_known, path_of, shown
from guidegen.audit.tools import Tools
from guidegen.errors import near_miss
from guidegen.evidence.audits import Unchecked
from guidegen.findings.model import Finding
from guidegen.plan.model import Step
from guidegen.recipe.checks import Needs

Subject = Literal["programs", "modules", "flags", "targets", "files", "devices"]

ADVICE = {
    "missing-program": "Add it to an install step, or to 'needs.commands' if the reader brings it.",
    "missing-module": "Correct the name, or add the package to the install step.",
    "import-error": "The installed packages don't fit together, or the name has moved.",
    "unrecognized-arguments": "Use the flag's name in this release, written in full.",
    "unknown-compiler-flag": "Use the flag's name in this release of the compiler.",
    "invalid-argument": "Give the tool what its --help asks for in this release.",
    "unknown-target": "Use a target that this release of the compiler knows.",
    "compiler-refused": "Correct or remove the flag that the compiler names.",
    "missing-input": "Read it where it was written, or list it in 'inputs' if the reader brings it.",
    "missing-output": "Write the file where 'outputs' says, or correct 'outputs'.",
    "device-mismatch": "Compile for the devices that the model is run on.",
    "unmanaged-server": "Give the bare command in a 'serve' step, which waits for it and stops it whole.",
}


class Notes:
    def __init__(self, step: Step) -> None:
        self.step = step
        """The step that is being audited."""
        self.checked = Counter[str]()
        self._findings: dict[tuple[str, str], Finding] = {}
        self._unchecked: dict[Unchecked, None] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    @property
    def unchecked(self) -> list[Unchecked]:
        return list(self._unchecked)

    def held(self, subject: Subject, count: int = 1) -> None:
        if count:
            self.checked[subject] += count

    def found(self, kind: str, message: str) -> None:
        self.add(Finding(kind=kind, message=shown(message), advice=ADVICE[kind]))

    def add(self, finding: Finding) -> None:
        details = finding.details | {"step": self.step.id}
        self._findings[self.step.id, finding.message] = finding.model_copy(update={"details": details})

    def unsure(self, subject: str, reason: str) -> None:
        self._unchecked[Unchecked(step=self.step.id, subject=shown(subject), reason=shown(reason))] = None


ANYWHERE = "*"
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/etc/", "/usr/")


@dataclass(frozen=True)
class Build:
    """What a program was compiled for."""

    step: str
    devices: tuple[str, ...]
    architectures: tuple[str, ...]


@dataclass(frozen=True)
class Made:
    step: str
    folder: bool = False
    text: str | None = None
    build: Build | None = None


@dataclass(frozen=True)
class PossibleFiles:
    """Files that may have been made."""

    pattern: str
    reason: str
    step: str


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _matches(path: str, pattern: str) -> bool:
    return fnmatchcase(path, UNKNOWN.sub("*", pattern).replace("[", "[[]"))


class Files:
    def __init__(self, notes: Notes) -> None:
        self.installed: Path | None = None
        """The folder in which the install steps really ran."""
        self._notes = notes
        self._made: dict[str, Made] = {ROOT: Made("", folder=True)}
        self._guesses: list[PossibleFiles] = []

    def real(self, path: str) -> Path | None:
        """Where `path` is on this host, if it is there."""
        if not is_known(path) or (path.startswith(ROOT) and not self.installed):
            return None
        found = Path(path.replace(ROOT, str(self.installed), 1))
        try:
            return found if found.exists() else None
        except OSError:
            return None

    def entry(self, path: str) -> Made | None:
        return self._made.get(path)

    def is_folder(self, path: str) -> bool:
        made, real = self.entry(path), self.real(path)
        return made.folder if made else bool(real and real.is_dir())

    def may_hold_anything(self, folder: str) -> bool:
        return any(g.pattern != ANYWHERE and _matches(f"{folder}/\0", g.pattern) for g in self._guesses)

    def write(
        self, path: str, *, folder: bool = False, text: str | None = None, build: Build | None = None
    ) -> None:
        self._put(path, Made(self._notes.step.id, folder, text, build))
        if not is_known(path):
            self.guess(
                path, f"{shown(path)}, which step '{self._notes.step.id}' writes, is known only in a run"
            )

    def _put(self, path: str, entry: Made) -> None:
        self._made[path] = entry
        while (path := posixpath.dirname(path)).strip("/") and path not in self._made:
            self._made[path] = Made(entry.step, folder=True)

    def guess(self, pattern: str, reason: str, *, lasting: bool = False) -> None:
        """Unless it is `lasting`, it ends with a step that does not have it among its outputs."""
        self._guesses.append(PossibleFiles(pattern, reason, "" if lasting else self._notes.step.id))

    def fill(self, folder: str, reason: str) -> None:
        self.write(folder, folder=True)
        self.guess(f"{folder}/*", reason)

    def unknown_command(self, name: str, mentioned: Iterable[str] = ()) -> None:
        """It may write anything, and most likely what it names."""
        reason = f"{name} in step '{self._notes.step.id}' may write it"
        for pattern in (ANYWHERE, *(p for path in mentioned for p in (path, f"{path}/*"))):
            self.guess(pattern, reason)

    def remove(self, pattern: str) -> None:
        self._made = {p: e for p, e in self._made.items() if not (_matches(p, pattern) or inside(p, pattern))}
        self._guesses = [guess for guess in self._guesses if not inside(guess.pattern, pattern)]

    def matching(self, pattern: str) -> list[str]:
        """What a word with `*` or `?` stands for."""
        depth = pattern.count("/")
        return sorted(path for path in self._made if path.count("/") == depth and _matches(path, pattern))

    def copy(self, source: str, target: str) -> None:
        for path, entry in [item for item in self._made.items() if inside(item[0], source)]:
            self._put(target + path.removeprefix(source), replace(entry, step=self._notes.step.id))
        for guess in [guess for guess in self._guesses if inside(guess.pattern, source)]:
            self._guesses.append(replace(guess, pattern=target + guess.pattern.removeprefix(source)))
        if source not in self._made:
            self.write(target)
            self.guess(f"{target}/*", f"what {shown(source)} holds is known only in a run")

    def read(self, path: str, reader: str, *, guarded: bool) -> None:
        real = self.real(path)
        if path in self._made or (is_known(path) and self.matching(path)) or (real and path.startswith(ROOT)):
            self._notes.held("files")
        elif path.startswith(_SYSTEM[:3]) or (real and path.startswith(_SYSTEM)):
            return
        elif reason := self._doubt(path) or (real and "no step makes it, but this host has it"):
            self._notes.unsure(path, reason)
        elif guarded:
            self._notes.unsure(path, "no step makes it, but it is only read on a condition")
        else:
            self._notes.found(
                "missing-input", f"{reader} reads {path}, which no earlier step makes{self._hint(path)}"
            )

    def _namesake(self, path: str) -> str | None:
        name = posixpath.basename(path)
        return next((other for other in reversed(self._made) if posixpath.basename(other) == name), None)

    def _hint(self, path: str) -> str:
        if other := self._namesake(path):
            return f"; step '{self._made[other].step}' writes {other}"
        return near_miss(shown(path), map(shown, self._made))

    def _doubt(self, path: str) -> str | None:
        """Why a file that was not seen being made may be there all the same."""
        if not is_known(path):
            return "the path is known only in a run"
        wild = "*" in path or "?" in path
        guesses = [
            g
            for g in self._guesses
            if _matches(path, g.pattern)
            or inside(g.pattern, path)
            or (wild and inside(g.pattern, posixpath.dirname(path)))
        ]
        if named := [guess for guess in guesses if guess.pattern != ANYWHERE]:
            return named[-1].reason
        # A file of this name that was seen being written elsewhere is the likelier story.
        return guesses[-1].reason if guesses and not self._namesake(path) else None

    def end_step(self, outputs: Iterable[str]) -> None:
        """Take a step at its word: later steps get its `outputs`, and nothing else that was only guessed."""
        paths, step = [f"{ROOT}/{output}" for output in outputs], self._notes.step.id
        blind = [guess for guess in self._guesses if guess.step == step and guess.pattern == ANYWHERE]
        for path in paths:
            if path not in self._made and not blind and not self._doubt(path) and not self.real(path):
                self._notes.found("missing-output", f"the output {path} is not written{self._hint(path)}")
                self.guess(f"{path}/*", f"step '{step}' is meant to make it")
        if paths:
            self._guesses = [
                g for g in self._guesses if g.step != step or any(inside(g.pattern, p) for p in paths)
            ]
        for path in paths:
            self._put(path, self._made.get(path) or Made(step))
            if blind:
                self.guess(f"{path}/*", blind[-1].reason)

    def carry(self, names: Iterable[str]) -> None:
        """Start the second part's folder."""
        paths = [f"{ROOT}/{name}" for name in names]
        for path in paths:
            self.read(path, "'carry'", guarded=False)
        kept = {p: e for p, e in self._made.items() if any(inside(p, path) for path in paths)}
        self._made = {ROOT: self._made[ROOT]}
        self._guesses = [g for g in self._guesses if any(inside(g.pattern, path) for path in paths)]
        for path in (*paths, *kept):
            self._put(path, kept.get(path) or Made(self._notes.step.id))


_BUILTINS = """: . [ alias bg break builtin cd command continue deactivate declare dirs disown echo eval exec
exit export false fg getopts hash jobs kill let local mapfile popd printf pushd pwd read readarray readonly
return set shift shopt source test time times trap true type ulimit umask unalias unset wait"""
_LOOK_ONLY = """basename chmod cmp cut date df diff dirname du env file free grep head hostname id jq ls lscpu
nproc paste printenv ps readlink realpath seq sleep stat tail tr uname which whoami yes"""
BUILTINS = frozenset(_BUILTINS.split())
_WRITE_NOTHING = frozenset(_LOOK_ONLY.split())
_READ_OPERANDS = frozenset(["cat", "cd", "pushd", "wc", "md5sum", "sha256sum", "base64"])
_FLAGS_WITH_VALUES = re.compile(r"-[a-zA-Z]*[tSmdw]|--(target-directory|suffix|mode|wrap).*")


def follow_utility(command: Command, files: Files) -> bool:
    """Apply a command that is known here, and say whether it is."""
    name, *words = command.words
    name = posixpath.basename(name)
    operands = [word for word in words if not word.startswith("-")]
    if name in ("source", ".", "bash", "sh"):
        is_script = name in ("source", ".") or operands[:1] == words[:1]  # not so in `bash -c TEXT`
        if operands and is_script:
            files.read(path_of(operands[0], command.folder), name, guarded=command.guarded)
        return True
    if name in _WRITE_NOTHING or (name in BUILTINS and name not in _READ_OPERANDS):
        return True
    if any(_FLAGS_WITH_VALUES.fullmatch(word) for word in words):  # a value can't be told from an operand
        return name in _READ_OPERANDS
    return _apply_to_operands(name, operands, command, files)


def _apply_to_operands(name: str, operands: list[str], command: Command, files: Files) -> bool:
    paths = [path_of(word, command.folder) for word in operands]
    if name in _READ_OPERANDS:
        for path in paths:
            files.read(path, name, guarded=command.guarded)
    elif name in ("mkdir", "touch", "tee"):
        for path in paths:
            files.write(path, folder=name == "mkdir")
    elif name in ("rm", "rmdir"):
        for path in paths if not command.guarded else ():
            files.remove(path)
    elif name in ("cp", "mv", "ln") and len(paths) > 1:
        _transfer(name, operands[:-1], paths[-1], command, files)
    else:
        return False
    return True


def _transfer(name: str, sources: list[str], target: str, command: Command, files: Files) -> None:
    flags = "".join(word for word in command.words if re.fullmatch(r"-[a-zA-Z]+", word))
    into = files.is_folder(target) and not (name == "ln" and "n" in flags) and "T" not in flags
    # A relative symbolic link is followed from where it lies.
    relative_link = name == "ln" and "s" in flags and "r" not in flags
    base = (target if into else posixpath.dirname(target)) if relative_link else command.folder
    for word in sources:
        pattern = path_of(word, base)
        files.read(pattern, name, guarded=command.guarded)
        for source in files.matching(pattern) or [pattern]:
            whole = word.endswith("/.") or word == "."
            files.copy(source, f"{target}/{posixpath.basename(source)}" if into and not whole else target)
            if name == "mv" and not command.guarded:
                files.remove(source)
        if into and re.search(r"[*?]", word):
            files.guess(
                f"{target}/{posixpath.basename(pattern)}", f"what {word} stands for is known only in a run"
            )


@dataclass
class AuditContext:
    tools: Tools
    answers: Answers
    notes: Notes
    files: Files
    environment: Mapping[str, str] = field(default_factory=dict)
    """What the install steps leave, less the secrets."""
    needs: Needs = field(default_factory=Needs)
    """Those of the steps so far."""
    builds: dict[str, Build] = field(default_factory=dict)
    incomplete: str = ""
    """Why the plan may have tools that the audit has not installed."""

    def search_path(self, command: Command) -> list[str]:
        written = ":".join(command.variables["PATH"]).replace(
            INHERITED_PATH, self.environment.get("PATH", os.defpath)
        )
        return [path_of(folder, command.folder) for folder in written.split(":")]

    def locate(self, command: Command) -> Path | None:
        """The program that the command starts, if it is installed."""
        name = command.words[0]
        if "/" in name:
            return self.files.real(path_of(name, command.folder))
        for folder in self.search_path(command):
            if not (real := self.files.real(folder)):
                if not is_known(folder) or (folder.startswith(ROOT) and self.files.may_hold_anything(folder)):
                    return None  # it may hold a program of this name, which would come first
            elif found := shutil.which(name, path=real):
                return Path(found)
        return None

    def absent(self, kind: str, subject: str, message: str, command: Command, doubt: str = "") -> None:
        """Something is not installed, which is a finding unless there is a reason for doubt."""
        doubt = doubt or self.incomplete or ("it is only used on a condition" if command.guarded else "")
        if doubt:
            self.notes.unsure(subject, f"it was not found, but {doubt}")
        else:
            self.notes.found(kind, message)
