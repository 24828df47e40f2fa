"""Run a bundle's second part on the far host, from its own wheels."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from guidegen.bundle import launcher
from guidegen.bundle.archive import Bundle, refusing, unpack
from guidegen.bundle.manifest import CARRIED, WHEELS
from guidegen.evidence.status import result_of
from guidegen.host.model import Host
from guidegen.run.execute import execute, record
from guidegen.run.settings import Settings
from guidegen.run.verify import Verified


def resume(bundle: Bundle, host: Host, settings: Settings) -> Verified:
    """The result's record holds the whole plan, and names both hosts."""
    manifest = bundle.manifest
    plan, built = manifest.plan, manifest.built
    if any(name.startswith(WHEELS) for name in manifest.files):
        # Or pip would fail in a step, and the record would blame the plan for it.
        with refusing(bundle.path):
            launcher.require_host(manifest.far.model_dump(), _steps_python(settings))
    settings.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bundle-", dir=settings.work) as scratch:
        folder = Path(scratch).resolve()
        unpack(bundle, folder)
        environment = {**settings.environment, **_offline(folder / WHEELS)}
        own = replace(settings, fresh=True, share=False, environment=environment)
        run = execute(plan, host, own, earlier=(built, folder / CARRIED), rules=lambda: manifest.rules)
    return Verified(result_of(plan, [record(run)]), run.outcomes[-1])


def _offline(wheels: Path) -> dict[str, str]:
    """Settings that give pip these wheels and no others, so that no command need change."""
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels.as_uri(),
        "PIP_CONSTRAINT": "",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


def _steps_python(settings: Settings) -> str:
    command = ["python3", "-IS", "-c", "import sys; print(*sys.version_info[:2], sep='.')"]
    ran = subprocess.run(
        command, env=settings.shell_environment(), capture_output=True, text=True, check=False
    )
    return ran.stdout.strip() or "broken"
