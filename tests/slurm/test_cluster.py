"""`guidegen verify --slurm` against the real Slurm of conftest.py."""

import shlex
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.slurm

MI300X = {"architecture": "gfx942", "type": "mi300x"}
WHERE = 'echo "on $SLURMD_NODENAME with [${ROCR_VISIBLE_DEVICES-unset}] [${CUDA_VISIBLE_DEVICES-unset}]"'


def on_gpu(**needs):
    return {"run": "echo ran on a GPU", "needs": needs}


def held(lab, name):
    """A step that says when it has started, and waits to be let go."""
    return f"touch '{lab.folder}/{name}.started'; until [ -e '{lab.folder}/go' ]; do sleep 0.2; done"


def first_output(lab):
    return {record["recipe"]: record["steps"][0]["excerpt"] for record in lab.records()}


def test_plans_go_to_nodes_by_gpu_type_count_and_memory(lab, cluster):
    lab.settings(gpus=[{"architecture": "gfx942", "type": "mi325x"}, MI300X], account="shark")
    lab.recipe("eight", WHERE, on_gpu(gpu="gfx942", gpus=8))
    lab.recipe("radeon", WHERE, on_gpu(gpu="gfx1100"))
    lab.recipe("roomy", {"run": WHERE, "needs": {"memory": "2GiB"}})
    lab.verify(HIP_VISIBLE_DEVICES="3")
    assert first_output(lab) == {
        "eight": "on instinct with [0,1,2,3,4,5,6,7] [unset]",
        "radeon": "on radeon with [0] [unset]",
        "roomy": "on instinct with [] []",
    }
    assert (cluster.jobs()["eight"]["account"], cluster.jobs()["roomy"]["memory"]) == ("shark", "2G")


def test_a_pretend_allocation_yields_no_gpu_evidence(lab, cluster):
    lab.settings(gpus=[MI300X])
    lab.recipe("pretend", "true", on_gpu(gpu="gfx942", gpus=2))
    status, results = lab.verify("--strict")
    assert cluster.jobs()["pretend"]["gres"].endswith("gpu:mi300x:2")
    assert (status, results["pretend"]["status"]) == (1, "partial")
    assert results["pretend"]["reason"] == "step 'step2' needs 2 gfx942 GPUs; this host has no GPU"
    [record] = lab.records()
    assert (record["status"], record["hosts"][0]["gpus"]) == ("partial", [])


def test_jobs_run_side_by_side_and_queue_for_a_gpu(lab, cluster):
    lab.recipe("a-first", held(lab, "first"), on_gpu(gpu="gfx1100"))
    lab.recipe("b-second", held(lab, "second"), on_gpu(gpu="gfx1100"))
    lab.recipe("c-beside", held(lab, "beside"), on_gpu(gpus=2))
    with lab.start() as run:
        lab.wait_for_file("first.started")
        lab.wait_for_file("beside.started")
        assert cluster.jobs()["b-second"]["state"] == "PENDING"
        next(line for line in run.stderr if "b-second: pending (Resources)" in line)
        (lab.folder / "go").touch()
        status, results = lab.finish(run)
    assert (status, list(results)) == (0, ["a-first", "b-second", "c-beside"])
    assert [result["steps"][0]["status"] for result in results.values()] == ["passed"] * 3


def test_what_no_node_can_meet_is_skipped_with_slurms_reason(lab, cluster):
    lab.settings(gpus=[MI300X, {"architecture": "gfx1100", "partition": "brief"}], time="1h")
    lab.recipe("nine", on_gpu(gpu="gfx942", gpus=9))
    lab.recipe("unknown", on_gpu(gpu="gfx950"))
    lab.recipe("huge", {"run": "true", "needs": {"memory": "1TB"}})
    lab.recipe("too-long", on_gpu(gpu="gfx1100"))
    status, results = lab.verify()
    assert (status, {result["status"] for result in results.values()}) == (3, {"skipped"})
    assert "--gres=gpu:mi300x:9" in results["nine"]["reason"]
    assert "Requested node configuration is not available" in results["unknown"]["reason"]
    assert "Memory specification can not be satisfied" in results["huge"]["reason"]
    assert "PartitionTimeLimit" in results["too-long"]["reason"]
    assert (cluster.jobs()["too-long"]["state"], lab.records()) == ("CANCELLED", [])


def test_a_job_waits_for_a_partition_that_is_only_down(lab, cluster):
    lab.recipe("waits", "true")
    cluster.run("scontrol", "update", "PartitionName=brief", "State=DOWN")
    with lab.start("--partition=brief") as run:
        try:
            next(line for line in run.stderr if "pending (PartitionDown)" in line)
        finally:
            cluster.run("scontrol", "update", "PartitionName=brief", "State=UP")
        assert lab.finish(run)[1]["waits"]["status"] == "passed"


def test_a_failing_job_is_reported_as_a_local_run_would_be(lab):
    lab.recipe("good", {"run": 'echo "hello $TOKEN"', "expect": {"contains": "hello "}}, secrets=["TOKEN"])
    lab.recipe("bad", "echo broken; false")
    status, results = lab.verify("--junit=junit.xml", TOKEN="hush-hush")
    assert (status, results["good"]["status"], results["bad"]["status"]) == (1, "passed", "failed")
    assert "broken" in Path(results["bad"]["log"]).read_text()
    assert first_output(lab) == {"bad": "broken", "good": "hello ***"}
    assert "good: passed  step1" in lab.stderr
    assert len(ElementTree.parse(lab.folder / "junit.xml").findall("*/*/failure")) == 1
    assert not [path for path in lab.folder.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]


def test_selections_pins_reuse_and_fresh_reach_the_job(lab):
    options = {"release": {"values": {"old": {"pins": {"pkg": "1"}}, "new": {"pins": {"pkg": "2"}}}}}
    lab.recipe(
        "made", {"run": "echo {{ release }} {{ pins }} | tee out", "outputs": ["out"]}, options=options
    )
    arguments = ["--set=release=new", "--pin=pkg==3"]
    runs = [lab.verify(*arguments, *more)[1]["made"] for more in ([], [], ["--fresh"])]
    assert [run["steps"][0]["status"] for run in runs] == ["passed", "reused", "passed"]
    assert first_output(lab) == {"made": "new pkg==3"}


def test_a_job_that_is_killed_cancelled_or_timed_out_is_never_a_pass(lab, cluster):
    names = ["cancelled", "killed", "timed-out"]
    for name in names:
        lab.recipe(name, held(lab, name))
    with lab.start() as run:
        for name in names:
            lab.wait_for_file(f"{name}.started")
        jobs = cluster.jobs()
        cluster.run("scancel", jobs["cancelled"]["id"])
        cluster.run("scancel", "--batch", "--signal=USR1", jobs["killed"]["id"])
        cluster.run("scontrol", "update", f"JobId={jobs['timed-out']['id']}", "EndTime=now+1")
        status, results = lab.finish(run)
    assert (status, [results[name]["status"] for name in names], lab.records()) == (1, ["failed"] * 3, [])
    assert "was cancelled" in results["cancelled"]["reason"]
    assert "was killed by signal 10" in results["killed"]["reason"]
    assert "ran out of time" in results["timed-out"]["reason"]


def test_a_job_whose_node_fails_is_never_a_pass(lab, cluster):
    lab.recipe("stranded", held(lab, "stranded"))
    with lab.start("--partition=brief") as run:
        lab.wait_for_file("stranded.started")
        cluster.run("scontrol", "update", "NodeName=radeon", "State=DOWN", "Reason=test")
        try:
            status, results = lab.finish(run)
        finally:
            (lab.folder / "go").touch()
            cluster.run("scontrol", "update", "NodeName=radeon", "State=RESUME")
    assert (status, results["stranded"]["status"], lab.records()) == (1, "failed", [])
    assert "NODE_FAIL" in results["stranded"]["reason"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_our_jobs_and_no_others(lab, cluster, number):
    lab.recipe("finished", "true")
    lab.recipe("queued", "true", on_gpu(gpu="gfx1100"))
    lab.recipe("running", held(lab, "running"))
    lab.recipe("other-run", held(lab, "other"))
    cluster.run(
        "sbatch", "--comment=stranger", "--gres=gpu:gfx1100:1", "--output=/dev/null", "--wrap=sleep 600"
    )
    cluster.wait_for("stranger", "running")
    habits = {"SCANCEL_STATE": "PENDING", "SQUEUE_PARTITION": "brief", "SBATCH_WAIT": "1"}
    with lab.start("other-run") as other, lab.start("finished", "queued", "running", **habits) as run:
        lab.wait_for_file("running.started")
        lab.wait_for_file("other.started")
        cluster.wait_for("finished", "completed")
        run.send_signal(number)
        assert lab.finish(run)[0] == 128 + number
        cluster.wait_for("running", "cancelled")
        assert cluster.jobs()["queued"]["state"] == "CANCELLED"
        assert set(cluster.jobs("pending,running")) == {"stranger", "other-run"}
        assert list(first_output(lab)) == ["finished"]
        (lab.folder / "go").touch()
        assert lab.finish(other)[1]["other-run"]["status"] == "passed"


def test_a_spell_without_answers_from_slurm_loses_nothing(lab, cluster):
    ours = Path(cluster.environment["SLURM_CONF"]).read_text()
    (copy := lab.folder / "slurm.conf").write_text(ours)
    lab.recipe("patient", held(lab, "patient"))
    with lab.start(SLURM_CONF=str(copy)) as run:
        lab.wait_for_file("patient.started")
        copy.write_text(ours.replace("munge.socket", "missing.socket"))
        next(line for line in run.stderr if "Slurm does not answer" in line)
        (lab.folder / "go").touch()
        copy.write_text(ours)
        assert lab.finish(run)[1]["patient"]["status"] == "passed"


def test_a_recipe_that_changes_while_its_job_waits_is_not_passed(lab, cluster):
    lab.settings(options=["--hold"])
    lab.recipe("edited", "false")
    with lab.start() as run:
        job = cluster.wait_for("edited", "pending")
        lab.recipe("edited", "true")
        cluster.run("scontrol", "release", job["id"])
        status, results = lab.finish(run)
    assert (status, lab.records()) == (1, [])
    assert "the recipe changed" in results["edited"]["reason"]


def test_a_wrong_partition_is_bad_input_and_leaves_no_job(lab, cluster):
    lab.settings(gpus=[MI300X | {"partition": "typo"}])
    lab.recipe("a-submitted", held(lab, "submitted"))
    lab.recipe("b-refused", on_gpu(gpu="gfx942"))
    assert lab.verify() == (2, {})
    assert "invalid partition specified: typo" in lab.stderr
    cluster.wait_for("a-submitted", "cancelled")


def test_a_rehearsal_is_a_job_whose_record_is_kept_apart(lab, cluster):
    download = {"run": "false", "outputs": "weights", "needs": {"download": "800GB", "memory": "1TB"}}
    lab.recipe("large", download | {"rehearse": {"run": "touch weights", "note": "Blank"}}, "ls weights")
    lab.recipe("small", "true")
    status, results = lab.verify("--rehearse")
    assert (status, list(results), lab.records()) == (0, ["large"], [])
    assert (results["large"]["status"], results["large"]["rehearsal"]["status"]) == ("unverified", "passed")
    assert len(list(lab.folder.glob("evidence/rehearsals/*.json"))) == 1
    assert "large: rehearsed step1" in lab.stderr


def test_a_job_runs_a_step_again_whose_failure_stands(lab):
    flag = shlex.quote(str(lab.folder / "broken"))
    lab.recipe("built", {"run": f"test ! -e {flag}; touch out", "outputs": "out"})
    assert lab.verify()[0] == 0
    (lab.folder / "broken").touch()
    assert lab.verify("--fresh")[0] == 1
    (lab.folder / "broken").unlink()
    status, results = lab.verify()
    assert (status, results["built"]["steps"][0]["status"]) == (0, "passed")


def test_a_job_is_confined_unless_the_caller_lifts_that(lab, home):
    lab.recipe("careless", 'rm -f ~/notes.txt "$REAL/notes.txt"')
    variables = {"HOME": str(home), "REAL": str(home)}
    status, results = lab.verify(**variables)
    assert (status, results["careless"]["findings"][0]["kind"]) == (1, "write-refused")
    assert (home / "notes.txt").exists()
    assert lab.verify("--unconfined", **variables)[0] == 0
    assert not (home / "notes.txt").exists()
