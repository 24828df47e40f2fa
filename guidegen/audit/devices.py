"""Check that what is compiled is what is run."""

import re
from collections.abc import Iterable, Mapping, Sequence

from guidegen.audit.arguments import Call
from guidegen.audit.files import Build
from guidegen.audit.notes import Notes
from guidegen.audit.tools import Compiles, Runs
from guidegen.audit.words import is_known
from guidegen.host.fit import runs_on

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
