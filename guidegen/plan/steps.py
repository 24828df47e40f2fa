"""Give one step its final text."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from guidegen.errors import BadInput
from guidegen.plan.model import Candidate, File, Step, digest, file_digest
from guidegen.plan.packages import LOCK_NAME, locked
from guidegen.plan.scope import Scope
from guidegen.plan.wrappers import with_commands
from guidegen.project import is_guide
from guidegen.recipe.checks import Expect, Needs, Ready
from guidegen.recipe.document import read_bounded
from guidegen.recipe.fields import UNSHOWABLE, parse_size
from guidegen.recipe.load import LoadedStep, Origin
from guidegen.recipe.reading import reading_of

RUN_TIMEOUT = 30 * 60
READY_TIMEOUT = 5 * 60

# A page can't show these, so what was shown would not be what is run.


def joined(first: Needs | None, second: Needs | None) -> Needs | None:
    return first | second if first and second else first or second


def with_rehearsal(
    step: Step, loaded: LoadedStep, scope: Scope, selected: Needs | None, root: Path, candidate: Candidate
) -> Step:
    """`selected` is what the selection needs at this step. No rehearsal does without its GPUs."""
    if not (keys := loaded.step.rehearse):
        return step
    changes: dict[str, Any] = {key: getattr(keys, key) for key in keys.model_fields_set & {"files", "expect"}}
    needs = step.needs
    if keys.run is not None:
        changes |= {"serve" if step.serve else "run": keys.run, "inputs": (), "wheels": (), "lock": ""}
    if keys.run is not None or keys.needs:
        gpus = selected.model_dump(include={"gpu", "gpus", "gpu_memory"}) if selected else {}
        needs = joined(Needs(**gpus) if any(gpus.values()) else None, keys.needs)
    origin = loaded.origin.at("rehearse")
    swapped = replace(loaded, step=loaded.step.model_copy(update=changes), origin=origin)
    rehearsed = replace(
        resolve_step(swapped, scope, needs, root, candidate),
        place=step.place,
        replaced=keys.run is not None,
        note=" ".join(scope.fill(keys.note, origin, "note").split()),
        gpu_memory_left_out=_size(keys.gpu_memory_left_out, scope, origin.at("gpu_memory_left_out")),
    )
    return replace(step, rehearse=rehearsed)


def _size(text: str, scope: Scope, origin: Origin) -> int:
    try:
        return parse_size(scope.fill(text, origin))
    except ValueError as error:
        raise BadInput(origin.fault(str(error))) from None


def resolve_step(
    loaded: LoadedStep, scope: Scope, needs: Needs | None, root: Path, candidate: Candidate | None = None
) -> Step:
    step, origin = loaded.step, loaded.origin

    def texts(key: str) -> tuple[str, ...]:
        if not (written := getattr(step, key)):
            return ()
        filled = tuple(scope.fill(written, origin, key))
        if any("\0" in text for text in filled):
            raise BadInput(origin.at(key).fault(f"'{key}' has a name with a NUL in it"))
        return filled

    timeout = step.timeout or (READY_TIMEOUT if step.ready else RUN_TIMEOUT)
    ready = None
    kind = step.kind
    key = "content" if kind == "file" else kind
    source = (
        "" if key in ("stop", "prose") else _block(scope.fill(getattr(step, key), origin, key), origin, key)
    )
    if step.ready:
        written = scope.fill(step.ready.model_dump(exclude_none=True), origin, "ready")
        _check_texts(written, origin.at("ready"))
        ready = Ready.model_validate(written)
    expect = _expect(step.expect, scope, origin)
    on_mock = step.on_mock and step.on_mock.model_copy(
        update={"expect": _expect(step.on_mock.expect, scope, origin.at("on_mock"))}
    )
    files = [read_file(name, origin.at("files", i), root) for i, name in enumerate(texts("files"))]
    if lock := scope.fill(step.lock, origin, "lock"):
        path = origin.document.path.parent / lock
        # `guidegen lock` has to resolve the plan before there is a lock. `check` warns of that.
        text = read_file(lock, origin.at("lock"), root).text if path.exists() else ""
        files.append(File(LOCK_NAME, locked(text, candidate or Candidate())))
        lock = str(path)
    for name, measure in step.measure.items():
        _check_texts(measure.matches, origin.at("measure", name, "matches"), "matches")
    _check_texts(list(step.varies), origin.at("varies"), "matches")
    place = origin.document.place(*origin.keys)
    reading = loaded.reading or reading_of(step, place)
    resolved = Step(
        id=step.id,
        stage=step.stage,
        title=scope.fill(step.title, origin, "title"),
        text=scope.fill(step.text, origin, "text"),
        commands=source if kind == "run" else "",
        place=place,
        timeout=timeout,
        serve=source if kind == "serve" else None,
        ready=ready,
        stop=step.stop,
        files=tuple(files),
        inputs=texts("inputs"),
        outputs=tuple(_inside(path, origin.at("outputs", i)) for i, path in enumerate(texts("outputs"))),
        expect=expect,
        needs=needs,
        carry=tuple(_inside(path, origin.at("carry", i)) for i, path in enumerate(texts("carry"))),
        wheels=texts("wheels"),
        kind=kind,
        source=source,
        source_lines=origin.document.place(*origin.keys, key, line=1) if source else None,
        lock=lock,
        project_inputs=_project_inputs(texts("inputs"), root),
        measure=step.measure,
        on_mock=on_mock,
        language="bash" if kind == "run" else step.language,
        path=scope.fill(step.file or "", origin, "file"),
        prints=scope.fill(step.prints, origin, "prints").strip("\n"),
        sample=scope.fill(step.sample, origin, "sample").strip("\n"),
        caption=scope.fill(step.caption, origin, "caption"),
        reason=scope.fill(step.reason, origin, "reason"),
        unverified=step.unverified,
        may_fail=step.may_fail,
        always=step.always,
        optional=step.optional,
        retries=step.retries,
        in_guide=is_guide(origin.document.path),
        doubts=(reading.doubt,) if reading.doubt else (),
        reading=reading,
        varies=step.varies,
    )
    if step.file is not None:
        _inside(resolved.path, origin.at("file"))
    return with_commands(resolved)


def _expect(expect: Expect | None, scope: Scope, origin: Origin) -> Expect | None:
    if not expect:
        return None
    written = scope.fill(expect.model_dump(exclude_defaults=True, by_alias=True), origin, "expect")
    _check_texts(written, origin.at("expect"))
    return Expect.model_validate(written)


def _project_inputs(names: tuple[str, ...], root: Path) -> str:
    """A plan is about the files of its project that it reads, so their contents are in its fingerprint."""
    paths = [
        Path(name) for name in names if name.startswith("/") and Path(name).resolve().is_relative_to(root)
    ]
    files = [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    contents = [[str(file), file_digest(file)] for file in files if "__pycache__" not in file.parts]
    return digest(contents) if paths else ""


def _block(text: str, origin: Origin, key: str) -> str:
    if not text.strip() and key not in ("content", "show"):
        raise BadInput(origin.at(key).fault(f"'{key}' has no commands"))
    if found := UNSHOWABLE.search(text):
        message = (
            f"the control character {found[0]!r} can't be shown on a page; write it in bash's $'...' form"
        )
        raise BadInput(origin.at(key).fault(message))
    return text.removesuffix("\n") if key == "content" else text.strip("\n")


def _inside(path: str, origin: Origin) -> str:
    pure = PurePosixPath(path)
    if pure.is_absolute() or ".." in pure.parts or not pure.parts or path.startswith("~") or "\0" in path:
        raise BadInput(origin.fault(f"'{path}' is outside the plan's folder; give a relative path inside it"))
    return str(pure)


def _check_texts(value: Any, origin: Origin, key: str = "") -> None:
    """Refuse a bad pattern, and a check that could not fail."""
    if isinstance(value, dict):
        for name, item in value.items():
            _check_texts(item, origin.at(name), name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _check_texts(item, origin.at(index), key)
    else:
        _check_text(value, origin, key)


def _check_text(value: Any, origin: Origin, key: str) -> None:
    if value == "" and key not in ("equals", "path"):
        raise BadInput(origin.fault(f"'{key}' is empty, so it checks nothing"))
    elif key == "file":
        _inside(value, origin)
    elif key == "http" and not value.startswith(("http://", "https://", "$")):
        raise BadInput(origin.fault(f"'{value}' is not an http or https address"))
    elif (
        key == "port"
        and "$" not in value
        and not (re.fullmatch("[0-9]{1,5}", value) and 0 < int(value) < 65536)
    ):
        raise BadInput(origin.fault(f"'{value}' is not a port"))
    elif key in ("matches", "log"):
        try:
            re.compile(value)
        except (re.error, OverflowError, RecursionError) as error:
            raise BadInput(origin.fault(f"bad regular expression: {error}")) from None


def read_file(name: str, origin: Origin, root: Path) -> File:
    path = origin.document.path.parent / name
    if not path.resolve().is_relative_to(root):
        raise BadInput(origin.fault(f"'{name}' is outside the project"))
    if not path.is_file():
        raise BadInput(origin.fault(f"there is no file {path}"))
    try:
        text = read_bounded(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise BadInput(origin.fault(f"{path} is not UTF-8 text")) from None
    if found := UNSHOWABLE.search(text):
        raise BadInput(
            origin.fault(f"{path} has the control character {found[0]!r}, which a page can't show")
        )
    return File(path.name, text if text.endswith("\n") else text + "\n")
