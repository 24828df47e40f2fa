"""What to ask Slurm for, by a cluster's own `slurm.yaml`, and what the job then runs."""

import math
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, PositiveInt

from guidegen.host.model import runs_on
from guidegen.plan.catalog import Request
from guidegen.plan.model import Plan
from guidegen.project import yaml_file
from guidegen.recipe.checks import Needs
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Duration, Format, Many, Name, Size, Strict
from guidegen.run.needs import needs_reached
from guidegen.run.settings import Settings


def _sbatch_option(text: str) -> str:
    if not (option := re.match(r"--([a-z][a-z-]*)(=|$)", text)):
        raise ValueError(f"write '{text}' as one long option of sbatch, like --qos=long")
    if option[1] in ("array", "cluster", "clusters", "test-only", "wait", "wrap"):
        raise ValueError(f"with --{option[1]}, guidegen could not follow its jobs")
    return text


class GpuKind(Strict):
    """How to ask for one kind of GPU."""

    architecture: Name
    """As `guidegen probe` names it on such a node."""
    type: Name | None = None
    """Slurm's name for it, as in `--gres=gpu:TYPE:1`."""
    constraint: str = ""
    """For a site that tells GPUs apart by node features."""
    partition: str = ""
    """Where these nodes are, if not in the site's partition."""
    memory: Size = 0
    """Of each GPU. Slurm does not know it."""


class ClusterSettings(Strict):
    """What is left out takes Slurm's default."""

    format: Format
    """The version of this file format: 1."""
    partition: str = ""
    account: str = ""
    cpus: PositiveInt | None = None
    """For each job."""
    memory: Size = 0
    """For each job, unless its plan needs more."""
    time: Duration | None = None
    """Each job's time limit."""
    options: Many[Annotated[str, AfterValidator(_sbatch_option)]] = ()
    """More arguments for sbatch."""
    gpus: tuple[GpuKind, ...] = ()
    """In order of preference. An architecture that is not listed is taken to be its own type."""


def load_cluster(
    root: Path, path: Path | None = None, partition: str = "", account: str = ""
) -> ClusterSettings:
    """The settings in `path` or the project's `slurm.yaml`, under those given here."""
    path = path or yaml_file(root / "slurm")
    site = load_document(path, ClusterSettings)[0] if path else ClusterSettings(format=1)
    if partition:
        gpus = tuple(kind.model_copy(update={"partition": ""}) for kind in site.gpus)
        site = site.model_copy(update={"partition": partition, "gpus": gpus})
    return site.model_copy(update={"account": account}) if account else site


def job_needs(plan: Plan, max_download: int) -> Needs:
    """The needs of the steps before the first download that is too large. The rest will be skipped."""
    total = Needs()
    for needs in needs_reached(plan, max_download):
        total |= needs
    return total


def requests(needs: Needs, site: ClusterSettings) -> list[list[str]]:
    """sbatch's arguments for each way to meet the needs, the preferred one first.

    There are none if the site's GPUs of that architecture are all too small.
    """
    if not needs.gpu_count:
        return [_arguments(needs, site)]
    kinds = [kind for kind in site.gpus if not needs.gpu or runs_on(needs.gpu, kind.architecture)]
    if not kinds:
        return [_arguments(needs, site, _gres(needs.gpu, needs.gpu_count))]
    return [
        _arguments(needs, site, _gres(kind.type, needs.gpu_count), kind)
        for kind in kinds
        if not kind.memory or kind.memory >= needs.gpu_memory
    ]


def _gres(gpu_type: str | None, count: int) -> str:
    return f"gpu:{gpu_type}:{count}" if gpu_type else f"gpu:{count}"


def _arguments(needs: Needs, site: ClusterSettings, gres: str = "", kind: GpuKind | None = None) -> list[str]:
    memory = max(needs.memory, site.memory)
    options = {
        "partition": (kind and kind.partition) or site.partition,
        "account": site.account,
        "gres": gres,
        "constraint": kind and kind.constraint,
        "cpus-per-task": site.cpus,
        "mem": memory and f"{math.ceil(memory / 2**20)}M",
        "time": site.time and math.ceil(site.time / 60),
    }
    return [*site.options, *(f"--{name}={value}" for name, value in options.items() if value)]


def job_script(plan: Plan, needs: Needs, recipe: Path, settings: Settings, evidence: Path) -> str:
    """`guidegen verify` of one plan. It probes its node, so an allocation alone proves nothing."""
    request = Request(
        recipes=[str(recipe.absolute())],
        wheels=settings.wheels and settings.wheels.absolute(),
        work=settings.work.absolute(),
        evidence=evidence,
        fresh=settings.fresh,
        unconfined=settings.unconfined,
        max_download=f"{settings.max_download}B",
        rehearse=bool(plan.rehearses),
    )
    command = [sys.executable, "-P", "-m", "guidegen", "verify", *request.arguments(plan)]
    lines = ["#!/bin/sh"]
    if not needs.gpu_count:
        # Unless the site confines devices, a job that asked for no GPU sees those of other jobs.
        lines.append("export ROCR_VISIBLE_DEVICES= CUDA_VISIBLE_DEVICES=")
    elif (needs.gpu or "").startswith("gfx"):
        # Slurm gives both variables the same list by default. HIP would apply one after the other.
        lines.append('[ -z "$ROCR_VISIBLE_DEVICES" ] || unset CUDA_VISIBLE_DEVICES')
    # With exec, Slurm's signals reach guidegen, and Slurm sees how guidegen ended.
    return "\n".join([*lines, f"exec {shlex.join(command)}", ""])
