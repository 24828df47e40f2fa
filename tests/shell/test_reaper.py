import signal
import subprocess

import psutil
import pytest

# One ignores SIGTERM; one has left the process group, the session and the environment, and is an orphan.
STRAYS = """\
(trap '' TERM; touch stubborn; exec sleep 600) &
(setsid env -i sh -c ': > escaped; exec sleep 600' &)
until [ -e stubborn -a -e escaped ]; do sleep 0.02; done
"""


@pytest.mark.parametrize("last", ["true", "false", {"run": "sleep 600", "timeout": "200ms"}])
def test_nothing_outlives_a_run(lab, last):
    lab.recipe(STRAYS, last)
    assert lab.verify()["statuses"][0] == "passed"
    assert not lab.running()


def start_and_hang(lab):
    lab.recipe(STRAYS, 'touch "$LAB/started"; sleep 600')
    process = lab.start("verify", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    lab.wait_for((lab.root / "started").exists)
    assert len(lab.running()) >= 4
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_everything_and_records_nothing(lab, number):
    process = start_and_hang(lab)
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert not lab.running()
    assert lab.results("status")[0]["status"] == "unverified"


def test_nothing_outlives_a_guidegen_that_was_killed(lab):
    process = start_and_hang(lab)
    process.kill()
    process.wait()
    lab.wait_for(lambda: not lab.running())


def test_the_next_run_ends_what_a_killed_reaper_left_and_nothing_else(lab):
    lab.recipe('setsid sleep 600 & touch "$LAB/started"; sleep 600')
    process = lab.start("verify", stdout=subprocess.DEVNULL)
    lab.wait_for((lab.root / "started").exists)
    process.send_signal(signal.SIGSTOP)
    [reaper] = psutil.Process(process.pid).children()
    reaper.kill()
    process.kill()
    process.wait()
    assert lab.running()
    with subprocess.Popen(["sleep", "600"]) as bystander:
        lab.recipe("true")
        status, left, spared = lab.verify()["status"], lab.running(), bystander.poll() is None
        bystander.kill()
    assert (status, left, spared) == ("passed", [], True)
