"""What to ask Slurm for, and what the job then runs."""

import math
import shlex
import sys
from pathlib import Path

from guidegen.host.fit import runs_on
from guidegen.plan.model import Plan
from guidegen.plan.request import Request
from guidegen.recipe.checks import Needs
from guidegen.run.settings import Settings
from guidegen.slurm.site import GpuKind, Site


def demand(plan: Plan, max_download: int) -> Needs:
    """The needs of the steps before the first download that is too large. The rest will be skipped."""
    total = Needs()
    for needs in (step.needs for step in plan.steps if step.needs):
        if needs.download > max_download:
            break
        total |= needs
    return total


def requests(needs: Needs, site: Site) -> list[list[str]]:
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


def _arguments(needs: Needs, site: Site, gres: str = "", kind: GpuKind | None = None) -> list[str]:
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
