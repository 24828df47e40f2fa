import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from guidegen.cli import options, summary
from guidegen.cli.progress import cancel_on_signals, display
from guidegen.evidence.result import Result
from guidegen.evidence.store import write_atomically
from guidegen.plan.catalog import Narrowing, Request
from guidegen.plan.packages import parse_pins
from guidegen.project import Project
from guidegen.run.verify import make_folders, prepare


@click.command()
@options.recipes
@options.narrowing
@options.work
@options.unconfined
@options.evidence
@options.fresh
@options.rehearse
@click.option("--strict", is_flag=True, help="Exit 1 on 'partial', for a host that should have the hardware.")
@options.pins
@options.wheels
@options.max_download
@click.option("--keep-going", is_flag=True, help="In a guide, go on after a failed command too.")
@click.option("--update", is_flag=True, help="Write a guide's new output and the proposed marks into it.")
@click.option(
    "--outdated", is_flag=True, help="Only the plans that are failed, in doubt, stale or unverified."
)
@click.option(
    "--until",
    metavar="STEP",
    default="",
    help="Stop after this step, or this line's block. It is never a pass.",
)
@click.option(
    "--shell",
    is_flag=True,
    help="At a failure, or at --until, open a shell there, with the servers still up.",
)
@click.option(
    "--jobs", "-j", type=click.IntRange(min=1), default=1, help="How many plans may run side by side."
)
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=options.replacing(b"<?xml", b"<testsuite"),
    help="Also write JUnit XML to this file.",
)
@click.option("--slurm", is_flag=True, help="Run each plan as a job of a Slurm cluster.")
@click.option("--partition", default="", help="With --slurm: the partition for every job.")
@click.option("--account", default="", help="With --slurm: the account to charge.")
@click.option(
    "--slurm-settings",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="With --slurm: the site's GPU names and limits.  [default: slurm.yaml]",
)
@options.as_json
def command(
    recipes: tuple[str, ...],
    narrowing: Narrowing,
    work: Path | None,
    unconfined: bool,
    evidence: Path | None,
    fresh: bool,
    rehearse: bool,
    strict: bool,
    pins: tuple[str, ...],
    wheels: Path | None,
    max_download: int,
    keep_going: bool,
    update: bool,
    outdated: bool,
    until: str,
    shell: bool,
    jobs: int,
    junit: Path | None,
    slurm: bool,
    partition: str,
    account: str,
    slurm_settings: Path | None,
    as_json: bool,
) -> None:
    """Run plans and record the evidence."""
    if not slurm and (partition or account or slurm_settings):
        raise click.UsageError("--partition, --account and --slurm-settings need --slurm")
    _refuse_clashes(click.get_current_context().params)
    project = Project.find(evidence=evidence)
    limit = f"{max_download}B"
    request = Request(
        recipes,
        narrowing,
        parse_pins(pins),
        wheels,
        work,
        evidence,
        fresh,
        limit,
        strict,
        rehearse,
        outdated,
        unconfined,
        until=until,
        keep_going=keep_going,
    )
    with display(as_json=as_json, side_by_side=jobs > 1) as screen:
        asked = prepare(project, request, screen.step, screen.hand_over if shell else None)
        make_folders(*([junit.parent] if junit else []))
        for warning in asked.damaged:
            screen.warn(str(warning))
        with cancel_on_signals(asked.settings.cancel):
            if slurm:
                from guidegen.slurm.request import load_cluster
                from guidegen.slurm.verify import verify_on_cluster

                site = load_cluster(project.root, slurm_settings, partition, account)
                paths = {name: recipe.path for name, recipe in asked.catalog.recipes.items()}
                runs = verify_on_cluster(
                    asked.to_run, paths, site, asked.settings, asked.evidence, screen.say, screen.plan
                )
            elif update:
                from guidegen.cli.update import run_and_update

                asked, runs = run_and_update(project, request, asked, jobs, screen)
            else:
                runs = asked.run(jobs, screen.plan)
        statuses = asked.statuses(runs)
        results = [(rehearse and status.rehearsal) or status.run for status in statuses]
        if results[1:] or any(r.status != run.result.status for r, run in zip(results, runs, strict=True)):
            screen.say("\n".join([*summary.table(list(map(summary.row_of, results))), ""]))
        nothing = "No plan is outdated." if outdated else "No step of these plans has 'rehearse'."
        screen.say(summary.totals(results) or nothing)
    if junit:
        from guidegen.evidence.junit import junit_xml

        write_atomically(junit, junit_xml(results, strict=strict))
    if as_json:
        logs = [str(asked.settings.work.resolve() / r.record.log) if r.record else None for r in results]
        options.print_json(
            {"results": [s.as_json() | {"log": log} for s, log in zip(statuses, logs, strict=True)]}
        )
    sys.exit(exit_status(results, strict))


def _refuse_clashes(given: Mapping[str, Any]) -> None:
    slurm, shell, side_by_side = given["slurm"], given["shell"], given["jobs"] > 1
    if given["update"] and (slurm or given["rehearse"] or shell):
        raise click.UsageError("--update does not go with --slurm, --rehearse or --shell")
    if given["keep_going"] and (slurm or shell):
        raise click.UsageError("--keep-going does not go with --slurm or --shell")
    if slurm and side_by_side:
        raise click.UsageError(
            "with --slurm, Slurm decides how many plans run side by side; leave out --jobs"
        )
    if (slurm and (given["until"] or shell)) or (shell and side_by_side):
        raise click.UsageError("--until and --shell don't go with --slurm, nor --shell with --jobs")


def exit_status(results: Sequence[Result], strict: bool) -> int:
    statuses = {result.status for result in results}
    if any(result.is_bad for result in results) or (strict and "partial" in statuses):
        return 1
    if statuses == {"skipped"}:
        return 3
    return int(strict and "skipped" in statuses)
