"""Follow what a known tool reads, writes, compiles and runs, as `audit.yaml` describes it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from guidegen.audit.arguments import Argument, Call, check_values
from guidegen.audit.command import Command, is_known, path_of
from guidegen.audit.context import AuditContext, Build, Notes
from guidegen.audit.tools import Compiles, DownloadEffect, Numbered, Runs, Tool, TrialCompile
from guidegen.host.model import runs_on

CPU = "cpu"


def build_of(call: Call, compiles: Compiles, step: str) -> Build:
    devices = [device for value in call.values(compiles.device) for device in value.split(",")]
    return Build(step, tuple(devices), tuple(call.values(compiles.architecture)))


def _kinds(devices: Iterable[str], names: Mapping[str, Sequence[str]]) -> set[str | None]:
    """`hip[0]`, `hip://0` and `main=hip` are all `hip`."""
    plain = (re.split(r"[\[:]", device.rpartition("=")[2])[0] for device in devices)
    return {next((kind for kind, known in names.items() if device in known), None) for device in plain}


def _suits(compiled: str, gpu: str) -> bool | None:
    """None if the two can't be compared, as a product's name and an architecture can't."""
    comparable = all(re.fullmatch(r"(gfx|sm_)[0-9][0-9a-f]*", name) for name in (compiled, gpu))
    return runs_on(compiled, gpu) or (False if comparable else None)


def check_architecture(what: str, architectures: Iterable[str], gpu: str | None, notes: Notes) -> None:
    for architecture in architectures if gpu else ():
        suits = _suits(architecture, gpu or "")
        if suits is None:
            notes.unsure(f"the architecture of {what}", f"'{architecture}' can't be compared with {gpu}")
        elif suits:
            notes.held("devices")
        else:
            notes.found("device-mismatch", f"{what} is for {architecture}, but the plan needs a {gpu} GPU")


def check_run(
    call: Call,
    runs: Runs,
    programs: Mapping[str, Build | None],
    names: Mapping[str, Sequence[str]],
    gpu: str | None,
    notes: Notes,
) -> None:
    """`programs` are what the call loads; `gpu` is the architecture that the plan has asked for so far."""
    devices = call.values(runs.device)
    kinds = _kinds(devices, names)
    on_gpu = kinds != {CPU}
    if on_gpu:
        check_architecture(call.name, call.values(runs.architecture), gpu, notes)
    if not programs:
        notes.unsure(f"the programs of {call.name}", "no step compiles them")
    for path, build in programs.items():
        if not build or not devices or None in (compiled := _kinds(build.devices, names) or {None}) | kinds:
            notes.unsure(f"the device of {path}", f"it can't be compared with that of {call.name}")
            continue
        made_for = " and ".join(build.devices)
        if compiled != kinds:
            message = (
                f"step '{build.step}' compiles {path} for {made_for}, but {call.name} runs it on {devices[0]}"
            )
            notes.found("device-mismatch", message)
            continue
        ids = call.values(runs.ids)
        if on_gpu and ids and all(map(is_known, ids)) and len(ids) < len(build.devices):
            counts = f"{len(build.devices)} devices, but {call.name} gets {len(ids)}"
            message = f"step '{build.step}' compiles {path} for {counts}"
            notes.found("device-mismatch", message)
        else:
            notes.held("devices")
        if on_gpu:
            check_architecture(path, build.architectures, gpu, notes)


_MOST_NUMBERED = 4096


def follow(call: Call, tool: Tool, facts: Mapping[str, Any], command: Command, context: AuditContext) -> None:
    for flag, expression in tool.choices.items():
        _check_choices(call, flag, facts.get(expression), context)
    _read_and_write(call, tool, command, context)
    if tool.download:
        for folder in _paths(call.values(tool.download.into), command):
            _download(call, tool.download, folder, facts, context)
    if tool.numbered:
        for path in _paths(call.values(tool.numbered.beside), command):
            _numbered(call, tool.numbered, PurePosixPath(path), context)
    if tool.runs and (not tool.runs.programs or call.has(tool.runs.programs)):
        programs = _programs_run(call, tool.runs, command, context)
        check_run(call, tool.runs, programs, context.tools.devices, context.needs.gpu, context.notes)
    if tool.server and not context.notes.step.serve:
        how = "with &, and nothing waits until it is ready" if command.background else "and never ends"
        context.notes.found("unmanaged-server", f"the server {call.name} is started in a 'run' step {how}")


def _paths(words: Iterable[str], command: Command) -> list[str]:
    return [path_of(word, command.folder) for word in words if word != "-"]


def _read_and_write(call: Call, tool: Tool, command: Command, context: AuditContext) -> None:
    files, step = context.files, context.notes.step.id
    attached = (value[1:] for value in call.values(tool.reads_after_at) if value.startswith("@"))
    for path in _paths([*call.values(tool.reads), *attached], command):
        files.read(path, call.name, guarded=command.guarded)
    build = build_of(call, tool.compiles, step) if tool.compiles else None
    for path in _paths(call.values(tool.writes), command):
        files.write(path, build=build)
        if build:
            context.builds[path] = build
    for path in _paths(call.values(tool.fills), command):
        files.fill(path, f"{call.name} in step '{step}' may write it")


def _programs_run(
    call: Call, runs: Runs, command: Command, context: AuditContext
) -> Mapping[str, Build | None]:
    """How each was compiled. A tool that takes no program's name may run any that the plan has built."""
    if not runs.programs:
        return context.builds
    programs = {}
    for path in _paths(call.values(runs.programs), command):
        made = context.files.entry(path)
        programs[path] = made.build if made else None
    return programs


def _check_choices(call: Call, flag: str, choices: Iterable[str] | None, context: AuditContext) -> bool:
    values = call.values([flag])
    if values and choices is None:
        context.notes.unsure(f"the value of {call.name} {flag}", "this release has no list of them")
        return False
    return check_values(
        call.name, Argument(names=(flag,), choices=tuple(choices or ())), values, context.notes
    )


def _download(
    call: Call, download: DownloadEffect, folder: str, facts: Mapping[str, Any], context: AuditContext
) -> None:
    files = context.files
    reason = f"step '{context.notes.step.id}' downloads it only if the repository has it"
    flag = next((flag for flag in download.files if call.values([flag])), "")
    names = call.values([flag]) or ["*"]
    if download.catalog:
        catalog = facts.get(download.catalog)
        listed = flag and _check_choices(call, flag, catalog, context) and all(map(is_known, names))
        names = [file for name in names for file in catalog[name]] if catalog and listed else ["*"]
    files.write(folder, folder=True)
    for name in names:
        if re.search(r"[*?\[]|/$", name):
            files.guess(folder + "/" + re.sub(r"\[.*?\]|(?<=/)$", "*", name), reason)
        else:
            files.write(path_of(name, folder))


def _numbered(call: Call, numbered: Numbered, path: PurePosixPath, context: AuditContext) -> None:
    def name(number: str) -> str:
        named = numbered.name.replace("{stem}", path.stem).replace("{suffix}", path.suffix)
        return str(path.parent / named.replace("{number}", number))

    count = "".join(call.values(numbered.count)[-1:])
    if count.isdecimal() and int(count) <= _MOST_NUMBERED:
        for number in range(int(count)):
            context.files.write(name(str(number)))
    else:
        context.files.guess(name("*"), f"how many files {call.name} writes is known only in a run")


def try_flags(program: Path, call: Call, tool: Tool, trial: TrialCompile, context: AuditContext) -> None:
    """Have the compiler compile a tiny program with the call's flags."""
    flags = []
    for argument, values in call.given:
        flag = argument.names[0]
        if not any(fnmatchcase(flag, pattern) for pattern in trial.flags):
            continue
        if any(fnmatchcase(flag, pattern) for pattern in trial.never) or any("/" in v for v in values):
            context.notes.unsure(f"the value of {call.name} {flag}", "it names a file or a command")
        elif not all(map(is_known, values)):
            context.notes.unsure(f"the target of {call.name}", f"the value of {flag} is known only in a run")
            return
        else:
            flags.append("=".join([flag, *values]))
    arguments = [*trial.arguments, *flags]
    status, output = context.answers.output(program, arguments, {trial.file: trial.text}, context.environment)
    if status == 0:
        context.notes.held("targets")
        return
    lines = [line.strip() for line in output.splitlines() if line.strip()] or [f"exit status {status}"]
    target = call.values([*tool.compiles.architecture, *tool.compiles.device]) if tool.compiles else []
    named = [
        line
        for line in lines
        for name in target
        if re.search(rf"['\" ]{re.escape(name)}(['\" ]|$)", f" {line}")
    ]
    line = next((line for line in lines if line in named or re.search(r"(?i)\berror\b", line)), lines[0])
    kind = "unknown-target" if line in named else "compiler-refused"
    context.notes.found(kind, f"{call.name} refuses these flags on a tiny program: {line[:300]}")
