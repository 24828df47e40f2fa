"""Run a bundle on the far host, and let the result that comes back into the evidence."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from guidegen.bundle import launcher
from guidegen.bundle.archive import CARRIED, WHEELS, Bundle, refusing, unpack
from guidegen.errors import BadInput
from guidegen.evidence.record import Record, Stored
from guidegen.evidence.store import first_error, write_atomically
from guidegen.host.model import Host, minor_version
from guidegen.host.probe import makes_environments, steps_python
from guidegen.plan.model import Plan, digest
from guidegen.recipe.document import read_bounded
from guidegen.recipe.fields import Format
from guidegen.run.plan import run_plan
from guidegen.run.record import Outcome
from guidegen.run.settings import Settings

_OPENING = b'{"kind":"bundle-result"'


class Envelope(Stored):
    kind: Literal["bundle-result"]
    format: Format
    bundle: str
    """The digest of the bundle that ran."""
    sha256: str
    """Of the record as data, so that other line ends or indentation change nothing."""
    record: dict[str, Any]


def write_result(path: Path, bundle: Bundle, record: Record) -> None:
    data = record.model_dump(mode="json")
    envelope = Envelope(
        kind="bundle-result", format=1, bundle=bundle.digest, sha256=digest(data), record=data
    )
    write_atomically(path, json.dumps(envelope.model_dump(), indent=1).encode() + b"\n")


def read_result(path: Path, bundle: Bundle) -> Record:
    """The record of a run of this very bundle."""
    content = read_bounded(path)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        if _OPENING.startswith(b"".join(content.split())[: len(_OPENING)]):
            raise BadInput(f"{path} is cut off or damaged; copy it again") from None
        data = None
    if not isinstance(data, dict) or data.get("kind") != "bundle-result":
        raise BadInput(f"{path} is not the result of a bundle's run")
    try:
        envelope = Envelope.model_validate(data)
        if digest(envelope.record) != envelope.sha256:
            raise BadInput(f"{path} has changed since it was written: its checksum differs; copy it again")
        record = type(bundle.manifest.built).model_validate(envelope.record)
    except ValidationError as error:
        raise BadInput(f"{path} can't be read: {first_error(error)}") from None
    if envelope.bundle != bundle.digest:
        digests = f"{envelope.bundle[:12]}, not {bundle.digest[:12]}"
        raise BadInput(f"{path} is the result of another bundle than {bundle.path}: {digests}")
    if _first_part(record, bundle) != _first_part(bundle.manifest.built, bundle) or len(record.hosts) != 2:
        raise BadInput(f"{path} does not continue the run that {bundle.path} was packed from")
    return record


def _first_part(record: Record, bundle: Bundle) -> tuple[Any, ...]:
    """All that the far host can't have changed. It may scrub more from the output, so that is left out."""
    built = record.steps[: -len(bundle.manifest.plan.parts[-1].steps)]
    plan = record.recipe, record.selection, record.fingerprint, [step.id for step in record.steps]
    return *plan, record.hosts[0], record.wheel_source, [step.status for step in built]


def current_plan(bundle: Bundle, plans: Sequence[Plan]) -> Plan:
    """The project's own plan, or rehearsal, that the bundle was packed from."""
    packed = bundle.manifest.plan
    plan = next((p for p in plans if (p.recipe, p.selection) == (packed.recipe, packed.selection)), None)
    if not plan:
        raise BadInput(f"{bundle.path} is for {packed.name}, which is no plan of this project")
    plan = (packed.rehearses and plan.rehearsal) or plan
    if plan.fingerprint != packed.fingerprint:
        raise BadInput(
            f"{bundle.path} was packed from other commands, scripts or pins than the recipe's; pack again"
        )
    return plan


def resume(bundle: Bundle, host: Host, settings: Settings) -> Outcome:
    """The result's record holds the whole plan, and names both hosts."""
    manifest = bundle.manifest
    plan, built = manifest.plan, manifest.built
    if any(name.startswith(WHEELS) for name in manifest.files):
        # Or pip would fail in a step, and the record would blame the plan for it.
        python = minor_version(steps_python(settings.shell_environment()))
        with refusing(bundle.path):
            launcher.require_host(manifest.far.model_dump(), python or "missing or broken")
        _require_venv(bundle, python, settings)
    settings.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bundle-", dir=settings.work) as scratch:
        folder = Path(scratch).resolve()
        unpack(bundle, folder)
        environment = {**settings.environment, **_offline(folder / WHEELS)}
        brought = {}
        for step in built.steps:
            if step.id in manifest.brought:
                dated = step.model_copy(update={"made_at": step.made_at or built.finished})
                brought[step.id] = dated, folder / CARRIED / step.id
        own = replace(settings, fresh=True, share=False, environment=environment, brought=brought)
        return run_plan(plan, host, own, earlier=(built, folder / CARRIED), rules=lambda: manifest.rules)


def _require_venv(bundle: Bundle, python: str, settings: Settings) -> None:
    wanted = any(
        re.search(r"\bpython3 +-m +venv\b", s.commands) for s in bundle.manifest.plan.parts[-1].steps
    )
    if wanted and not makes_environments(settings.shell_environment()):
        raise BadInput(
            f"{bundle.path} makes a virtual environment, and python3 here can't; "
            f"on Debian or Ubuntu, install python{python}-venv"
        )


def _offline(wheels: Path) -> dict[str, str]:
    """Settings that give pip these wheels and no others, so that no command need change."""
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels.as_uri(),
        "PIP_CONSTRAINT": "",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
