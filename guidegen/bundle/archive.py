"""A bundle's file: a sealed shell script that holds the launcher, then a zip archive with its manifest."""

import hashlib
import inspect
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from pydantic import Field, ValidationError

from guidegen.bundle import launcher
from guidegen.errors import BadInput
from guidegen.evidence.record import Record, Rehearsal, Stored
from guidegen.evidence.store import first_error
from guidegen.findings.rules import Rule
from guidegen.plan.model import Plan
from guidegen.recipe.fields import Format

CARRIED = "carried/"
WHEELS = "wheels/"
_BLANK = bytes(1 << 20)


class FarHost(Stored):
    """What the wheels are chosen for."""

    python: str
    machine: str
    glibc: str
    """The oldest that will do."""


class Member(Stored):
    sha256: str
    executable: bool = False


class Manifest(Stored):
    format: Format
    kind: Literal["bundle"] = "bundle"
    far: FarHost
    plan: Plan
    built: Record | Rehearsal
    """Of the first part. It holds the plan's fingerprint."""
    rules: tuple[Rule, ...] = ()
    """To explain a failure on the far host."""
    files: dict[str, Member] = Field(default_factory=dict)
    """Every other file of the archive, by its name there."""
    folders: tuple[str, ...] = ()
    """The carried folders, since one may be empty."""
    brought: tuple[str, ...] = ()
    """For a plan with no `carry`: the ids of the steps whose outputs it holds, each in a folder so named."""


# A shell reads no further than `exec`'s own text, so it never meets the archive. It would also run half
# of that text without a word, which is why it first looks for the end.
_START = """\
# Run it with: sh THIS_FILE [--help]
grep -qax END_OF_LAUNCHER "$0" || {{ echo "$0 is cut off; copy it again" >&2; exit 2; }}
exec python3 -I -S - "$0" "$@" <<'END_OF_LAUNCHER'
{launcher}END_OF_LAUNCHER
"""


@dataclass(frozen=True)
class Bundle:
    path: Path
    digest: str
    manifest: Manifest


def _copy(source: IO[bytes], target: IO[bytes], *, holes: bool = False) -> str:
    """With `holes`, a rehearsal's blank weights take as little disk on the far host as they did here."""
    digest = hashlib.sha256()
    while piece := source.read(len(_BLANK)):
        digest.update(piece)
        if holes and piece == _BLANK:
            target.truncate(target.seek(len(piece), os.SEEK_CUR))
        else:
            target.write(piece)
    return digest.hexdigest()


def write_bundle(path: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """Write the whole bundle, or leave `path` as it was. The manifest gains the files' hashes."""
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    blank = launcher.seal(0, "0" * 64)
    try:
        with draft.open("x+b") as stream:
            stream.write(blank + _START.format(launcher=inspect.getsource(launcher)).encode())
            with zipfile.ZipFile(stream, "w", compresslevel=1) as archive:
                members = {}
                for name, file in files.items():
                    archive.compression = (
                        zipfile.ZIP_STORED if file.suffix == ".whl" else zipfile.ZIP_DEFLATED
                    )
                    with file.open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
                        digest = _copy(source, target)
                    members[name] = Member(sha256=digest, executable=bool(file.stat().st_mode & 0o100))
                listed = manifest.model_copy(update={"files": members})
                text = listed.model_dump_json(indent=1, by_alias=True)
                archive.writestr(launcher.MANIFEST, text, zipfile.ZIP_DEFLATED)
            size = stream.tell()
            stream.seek(len(blank))
            digest = launcher.digest_of_rest(stream)
            stream.seek(0)
            stream.write(launcher.seal(size, digest))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except launcher.Refused as error:
        raise BadInput(f"{path} {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BadInput(f"{path} holds a damaged archive: {error}") from None


def open_bundle(path: Path) -> Bundle:
    """Check all that can be checked without unpacking."""
    with refusing(path):
        digest = launcher.checked_digest(path)
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
            if launcher.MANIFEST not in names:
                raise launcher.Refused("has no manifest")
            try:
                manifest = Manifest.model_validate_json(archive.read(launcher.MANIFEST))
            except ValidationError as error:
                raise launcher.Refused(f"has a manifest that can't be read: {first_error(error)}") from None
        _check(manifest, names - {launcher.MANIFEST})
    return Bundle(path, digest, manifest)


def _check(manifest: Manifest, names: set[str]) -> None:
    plan, built = manifest.plan, manifest.built
    if (
        plan.fingerprint != (built.rehearsed if isinstance(built, Rehearsal) else built.fingerprint)
        or len(plan.parts) not in (1, 2)
        or not set(manifest.brought) <= {step.id for step in built.steps if step.held}
    ):
        raise launcher.Refused("holds another plan than the one that was built")
    if odd := sorted(names ^ manifest.files.keys()):
        fault = "holds '{}', which its manifest does not list" if odd[0] in names else "lacks '{}'"
        raise launcher.Refused(fault.format(odd[0]))
    for name in (*names, *manifest.folders):
        inside = name.startswith((CARRIED, WHEELS, launcher.RUNNER)) and "\0" not in name
        if not inside or not {"", ".", ".."}.isdisjoint(name.split("/")):
            raise launcher.Refused(f"names '{name}', which is outside its folder")


def unpack(bundle: Bundle, folder: Path) -> None:
    """Into an empty folder. Only folders and plain files are made, so no link can lead out of it."""
    with refusing(bundle.path), zipfile.ZipFile(bundle.path) as archive:
        for name in (CARRIED, WHEELS, *bundle.manifest.folders):
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, member in bundle.manifest.files.items():
            if name.startswith(launcher.RUNNER):
                continue
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as source, (folder / name).open("xb") as target:
                if _copy(source, target, holes=True) != member.sha256:
                    raise launcher.Refused(f"has changed since it was packed: the hash of '{name}' differs")
            if member.executable:
                (folder / name).chmod(0o755)
