"""The ends of a job that the test cluster can't be brought to quickly, each with a real run's record."""

import pytest
from click.testing import CliRunner

from guidegen.cli import main
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project
from guidegen.slurm.job import JobFolder, JobState, job_states, result_of_job


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fine.yaml").write_text("format: 1\ntitle: Fine\nsteps: [{id: do, stage: run, run: 'true'}]")
    return JobFolder(tmp_path)


def ending(folder, state):
    [plan] = load_catalog(Project.find(), ["fine.yaml"]).plans
    return result_of_job(plan, "7", folder, state)


def test_a_job_that_slurm_ended_is_no_pass_even_with_a_passing_record(folder):
    CliRunner().invoke(main, ["verify", "fine.yaml"])
    assert ending(folder, JobState("COMPLETED")).status == "passed"
    for state in [
        *map(JobState, ["OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"]),
        JobState("FAILED", wait_status=9),
    ]:
        result = ending(folder, state)
        assert (result.status, result.record) == ("failed", None)


def test_a_job_that_slurm_has_forgotten_is_lost_unless_its_run_came_to_an_end(folder):
    assert (ending(folder, None).status, ending(folder, None).reason) == (
        "failed",
        "job 7 was lost, and left no record",
    )
    CliRunner().invoke(main, ["verify", "fine.yaml"])
    assert ending(folder, None).status == "passed"


def test_exit_status_0_alone_is_no_pass(folder):
    assert ending(folder, JobState("COMPLETED")).status == "failed"


def test_a_job_that_could_not_run_guidegen_shows_its_last_words(folder):
    folder.log.write_text("job.sh: python: not found\n")
    reason = ending(folder, JobState("FAILED", wait_status=127 << 8)).reason
    assert reason == "job 7 exited with status 127, and left no record: job.sh: python: not found"


def test_a_node_without_landlock_skips_the_plan_and_names_the_flag(folder, monkeypatch):
    monkeypatch.setattr("guidegen.shell.landlock.version", lambda: -1)
    ran = CliRunner().invoke(main, ["verify", "fine.yaml"])
    folder.log.write_text(ran.output)
    result = ending(folder, JobState("FAILED", wait_status=ran.exit_code << 8))
    assert result.status == "skipped"
    assert "no Landlock" in result.reason
    assert "--unconfined" in result.reason


def test_only_a_lasting_reason_means_that_a_job_will_never_start():
    assert JobState("PENDING", "QOSMaxWallDurationPerJobLimit").will_never_start(0)
    assert not JobState("PENDING", "QOSMaxJobsPerUserLimit").will_never_start(10**6)
    assert [JobState("PENDING", "PartitionConfig").will_never_start(age) for age in (1, 120)] == [False, True]


def test_a_job_that_could_not_open_its_log_points_at_the_work_folder(folder):
    reason = ending(folder, JobState("FAILED", "JobLaunchFailure", wait_status=4021)).reason
    assert "does its node share the work folder?" in reason


@pytest.mark.parametrize(
    "reason", ["QOSMinGRES", "QOSMinCpuNotSatisfied", "QOSNotAllowed", "AccountNotAllowed"]
)
def test_a_job_below_a_minimum_or_barred_from_its_partition_will_never_start(reason):
    assert JobState("PENDING", reason).will_never_start(0)


@pytest.mark.parametrize(
    ("printed", "wait_status"),
    [("0", 0), ("768", 3 << 8), ("9", 9), ("0:0", 0), ("3:0", 3 << 8), ("0:9", 9), ("", 0)],
)
def test_exit_codes_are_read_as_old_and_new_slurms_print_them(tmp_path, monkeypatch, printed, wait_status):
    squeue = tmp_path / "squeue"
    squeue.write_text(f"#!/bin/sh\necho '7|FAILED|None|node|{printed}|'\n")
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert job_states("ours") == {"7": JobState("FAILED", "None", "node", wait_status)}
