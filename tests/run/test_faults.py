"""Seeded faults: kills at random moments, a full disk, and two verifies in one work folder.

`nox -s faults` runs the same test with GUIDEGEN_KILLS=1200.
"""

import contextlib
import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from guidegen.cli import main
from guidegen.evidence.store import read_entries

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")

SEEDS = 4
KILLS = int(os.environ.get("GUIDEGEN_KILLS", 16)) // SEEDS
STEPS = [
    {
        "run": 'cat "$LAB/input" > model; sleep 0.05; seq 9000 >> model',
        "inputs": ["$LAB/input"],
        "outputs": ["model"],
    },
    "setsid --fork sleep 600",
    {
        "run": "mkdir build; head -n 4000 model > build/a; sleep 0.05; tail -n +4001 model > build/b",
        "outputs": ["build"],
    },
    {"serve": "echo up; sleep 600", "ready": {"log": "up"}},
    # A half-made or outdated result fails here, and any failed record fails the test.
    'seq 3000; cat build/a build/b | cmp - <(cat "$LAB/input"; seq 9000)',
    'touch "$LAB/finished/${GUIDEGEN_RUN##*/}"',
]


def fork_verify(file_size_limit=None):
    """A real process that has its imports already, so that the kills land in the work."""
    if pid := os.fork():
        return pid
    status = 70
    try:
        os.setsid()
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if file_size_limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size_limit, file_size_limit))
        main(["verify"])
    except SystemExit as end:
        status = end.code
    finally:
        os._exit(status)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill_with_reaper(pid):
    os.kill(pid, signal.SIGSTOP)
    for reaper in psutil.Process(pid).children():
        with contextlib.suppress(psutil.Error):
            reaper.kill()
    os.kill(pid, signal.SIGKILL)


FAULTS = {
    "SIGKILL": lambda pid: os.kill(pid, signal.SIGKILL),
    "SIGKILL, reaper too": kill_with_reaper,
    "SIGTERM": lambda pid: os.kill(pid, signal.SIGTERM),
    "SIGINT": lambda pid: os.kill(pid, signal.SIGINT),
}


@pytest.fixture
def flow(lab):
    (lab.root / "finished").mkdir()
    lab.write("input", "first\n")
    lab.recipe(*STEPS)
    assert lab.verify()["status"] == "passed"
    return lab


def sound_records(lab):
    entries, damaged = read_entries(lab.root / "evidence")
    records = [entry.load(damaged) for entry in entries if entry.kind == "run"]
    assert not damaged
    for record in records:
        assert record.status != "passed" or (lab.root / "finished" / Path(record.log).parent.name).exists()
    return {record.id: record for record in records}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_kill_at_any_moment_leaves_no_false_pass_and_the_next_run_works(flow, seed):
    chance, seen, known, lasts = random.Random(seed), Counter(), sound_records(flow), 0.4
    with subprocess.Popen(["sleep", "86400"], env={**os.environ, "GUIDEGEN_RUN": "another"}) as bystander:
        try:
            for kill in range(KILLS):
                if chance.random() < 0.7:
                    flow.write("input", f"{kill}\n")
                fault, moment, rivalled = chance.choice(list(FAULTS)), chance.random(), chance.random() < 0.25
                victim, rivals = fork_verify(), [fork_verify() for _ in range(rivalled)]
                time.sleep(moment * lasts)
                FAULTS[fault](victim)
                finished = wait(victim) == 0
                assert [wait(rival) for rival in rivals] == [0] * rivalled
                started = time.monotonic()
                assert wait(fork_verify()) == 0
                lasts = 1.2 * (time.monotonic() - started)

                records = sound_records(flow)
                assert records.keys() >= known.keys()
                assert len(records) - len(known) >= 1 + rivalled + finished
                assert {record.status for record in records.values()} == {"passed"}
                assert not flow.running()
                assert bystander.poll() is None
                known = records
                seen.update({fault: 1, "beside a second verify": rivalled, "too late to stop it": finished})
        finally:
            bystander.kill()
    print(dict(seen))


@pytest.mark.parametrize("limit", [200, 3000, 20_000, 42_000])
def test_a_file_size_limit_gives_no_pass_and_spoils_nothing(flow, limit):
    flow.write("input", "second\n")
    before = sound_records(flow)
    assert wait(fork_verify(limit)) == 1
    assert all(
        record.status == "failed" for name, record in sound_records(flow).items() if name not in before
    )
    assert not flow.running()
    assert flow.verify()["status"] == "passed"


def test_a_full_disk_is_named_and_the_next_run_works(flow):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("needs a mount namespace, for a small file system of its own")
    verify = f"{sys.executable} -m guidegen verify --work small --evidence small/evidence --json"
    script = f"""mkdir small; mount -t tmpfs -o size=72k tmpfs small || exit
        {verify} > full.txt 2>&1; echo $?
        mount -o remount,size=9m small; {verify} > roomy.json; echo $?
        {sys.executable} -m guidegen status --evidence small/evidence > /dev/null; echo $?"""
    ran = subprocess.run(
        ["unshare", "-rm", "bash", "-c", script], capture_output=True, text=True, check=False
    )
    assert ran.stdout.split() == ["1", "0", "0"]
    assert "No space left on device" in (shown := (flow.root / "full.txt").read_text())
    assert "Traceback" not in shown
    assert json.loads((flow.root / "roomy.json").read_text())["results"][0]["status"] == "passed"


def test_a_download_that_fails_on_the_network_is_told_from_a_broken_recipe(lab):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fetch = f"curl -fsS --noproxy '*' -m 0.3 http://127.0.0.1:{silent.getsockname()[1]}/weights"
        lab.recipe({"stage": "download", "run": fetch}, name="offline")
        lab.recipe({"stage": "download", "run": fetch + " --no-such-flag"}, name="broken")
        assert lab.verify("offline")["kinds"][0] == "network-failure"
        assert "network-failure" not in lab.verify("broken")["kinds"]
