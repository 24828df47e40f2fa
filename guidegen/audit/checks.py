"""Check each command that the walk through a plan comes upon."""

import posixpath
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from guidegen.audit import effects, python
from guidegen.audit.answers import NoAnswer
from guidegen.audit.arguments import check_arguments, from_help
from guidegen.audit.command import ROOT, Command, is_known, path_of
from guidegen.audit.context import BUILTINS, AuditContext, follow_utility
from guidegen.audit.python import Described

_INSTALLER = re.compile(
    r"(^|[ /])(pip[\d.]*|pipx|uv|apt|apt-get|dnf|conda|mamba|micromamba) (.* )?(install|sync|add)\b"
)


class Checks:
    """The listener of a `Shell`."""

    def __init__(self, context: AuditContext) -> None:
        self.context = context
        self.listening = True
        """Install steps really run, so they are only walked through for the shell's state."""

    def script(self, path: str) -> str | None:
        entry = self.context.files.entry(path)
        return entry.text if entry else None

    def lost(self, subject: str, reason: str) -> None:
        if self.listening:
            self.context.notes.unsure(subject, reason)
            self.context.files.unknown_command(subject)

    def command(self, command: Command) -> None:
        if not self.listening:
            return
        files = self.context.files
        for path in command.reads:
            files.read(path, command.words[0] if command.words else "a redirection", guarded=command.guarded)
        if command.words:
            self._check(command)
        for path in command.writes:
            fresh = command.words == ("cat",) and not files.entry(path)  # else it may be added to
            if not path.startswith("/dev/"):
                files.write(path, text=command.stdin if fresh else None)

    def _check(self, command: Command) -> None:
        context, name = self.context, command.words[0]
        program = None if name in BUILTINS else self._program(command)
        if follow_utility(command, context.files):
            return
        described = Described(posixpath.basename(name), command.words[1:])
        try:
            described = self._describe(program, described, command)
        except NoAnswer as error:
            context.notes.unsure(" ".join(command.words[:3]), str(error))
        described = self._pass_on(described, command)
        if not self._follow(program, described, command):
            words = (word.partition("=")[2] if word.startswith("-") else word for word in described.words)
            mentioned = (path_of(word, command.folder) for word in words if word and is_known(word))
            context.files.unknown_command(described.name, mentioned)
        if _INSTALLER.search(" ".join(command.words)):
            context.incomplete = f"step '{context.notes.step.id}' installs packages, and is no install step"

    def _pass_on(self, described: Described, command: Command) -> Described:
        """Check the module that a script wraps, and give the script with only its own arguments."""
        tool = self.context.tools.named(described.name)
        if not (tool and tool.wraps and described.signature):
            return described
        declared = {name for argument in described.signature.arguments for name in argument.names}
        own: dict[str, str] = {}
        positional = [argument.names[0] for argument in described.signature.arguments if not argument.is_flag]
        operands = list(takewhile(lambda word: not word.startswith("-"), described.words[: len(positional)]))
        others, words = [], iter(described.words[len(operands) :])
        for word in words:
            flag, joined, value = word.partition("=")
            if flag in declared:
                own[flag] = value if joined else next(words, "")
            else:
                others.append(word)
        values = {
            name.removeprefix("--"): value
            for name, value in (*own.items(), *zip(positional, operands, strict=False))
        }
        if all(name in values for name in re.findall(r"{(.+?)}", tool.wraps)):
            wrapped = (re.sub(r"{(.+?)}", lambda name: values[name[1]], word) for word in tool.wraps.split())
            self._check(replace(command, words=(command.words[0], "-m", *wrapped, *others)))
        return replace(described, words=[*operands, *(f"{flag}={value}" for flag, value in own.items())])

    def _program(self, command: Command) -> Path | None:
        context, name = self.context, command.words[0]
        if not is_known(name):
            context.notes.unsure(name, "the program is known only in a run")
        elif program := context.locate(command):
            context.notes.held("programs")
            return program
        elif name in context.needs.commands or name in context.tools.drivers:
            context.notes.unsure(name, "the reader's host brings it, and this host has none")
        elif "/" in name:
            context.files.read(path_of(name, command.folder), "bash", guarded=command.guarded)
        else:
            folders = context.search_path(command)
            hidden = [
                f for f in folders if not is_known(f) or (f.startswith(ROOT) and not context.files.real(f))
            ]
            made = any(context.files.entry(f"{folder}/{name}") for folder in folders)
            doubt = "an earlier step makes it" if made else f"{hidden[0]} may hold it" if hidden else ""
            context.absent("missing-program", name, f"there is no program {name}", command, doubt)
        return None

    def _describe(self, program: Path | None, plain: Described, command: Command) -> Described:
        context, tool = self.context, self.context.tools.named(plain.name)
        if not program:
            return plain
        if tool and tool.help:
            listing = context.answers.output(program, tool.help, {}, context.environment)[1]
            if len((signature := from_help(listing)).arguments) == 1:
                raise NoAnswer(f"it lists no flags: {listing.strip()[-200:]}")
            return Described(plain.name, plain.words, signature)
        if python.INTERPRETER.fullmatch(plain.name):
            return python.describe_command(program, command, context)
        if interpreter := python.interpreter_of(program):
            asked = {"script": str(program.resolve())}
            return python.describe_installed(interpreter, plain.name, asked, plain.words, command, context)
        if any(word.startswith("-") for word in plain.words):
            context.notes.unsure(f"the flags of {plain.name}", "audit.yaml does not say how to ask for them")
        return plain

    def _follow(self, program: Path | None, described: Described, command: Command) -> bool:
        """Check the arguments and follow their effects. Say whether all that the command writes is known."""
        context = self.context
        if not described.signature:
            return False
        tool = context.tools.named(described.name)
        kind = "unknown-compiler-flag" if tool and tool.compiles else "unrecognized-arguments"
        words = []
        for word in described.words:
            if tool and any(fnmatchcase(word.partition("=")[0], pattern) for pattern in tool.passes_on):
                context.notes.unsure(f"{described.name} {word}", "it is passed on to another program")
            else:
                words.append(word)
        call = check_arguments(described.name, described.signature, words, context.notes, kind)
        if call.asks_for_help:
            return True
        if not (tool := context.tools.named(call.name)):
            if described.words:
                context.notes.unsure(f"the files of {call.name}", "audit.yaml does not say which it reads")
            return False
        if tool.trial and program and call.sound:
            try:
                effects.try_flags(program, call, tool, tool.trial, context)
            except NoAnswer as error:
                context.notes.unsure(f"the target of {call.name}", str(error))
        effects.follow(call, tool, described.facts, command, context)
        return call.sound and not call.has(tool.unknown_with)
