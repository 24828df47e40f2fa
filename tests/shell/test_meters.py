import os
import subprocess
import sys

import pytest

HOLD = "import time; held = b'x' * 150_000_000; time.sleep(0.5)"
BURN = "import time\nwhile time.process_time() < 0.5: pass"


def metrics(lab):
    return [step["metrics"] for step in lab.verify()["steps"]]


def python(code):
    return f'{sys.executable} -c "{code}"'


def test_each_step_has_the_time_memory_and_output_of_its_own_processes(lab):
    both = f"{python(HOLD)} | {python(HOLD + '; import sys; sys.stdin.read()')}"
    lab.recipe(python(BURN), both, {"run": "mkdir d; truncate -s 3000 d/a d/b", "outputs": ["d"]})
    burn, hold, write = metrics(lab)
    assert burn["cpu_seconds"] >= 0.45 > write["cpu_seconds"]
    assert hold["peak_memory"] > 150e6 > burn["peak_memory"] > 0
    assert write["peak_memory"] < 150e6
    assert [step["output_bytes"] for step in (burn, write)] == [0, 6000]


def test_what_a_step_leaves_running_counts_for_that_step(lab):
    late = f"{BURN}\nheld = b'x' * 150_000_000\nopen('done', 'w').close()\ntime.sleep(600)"
    lab.recipe(f"{python(late)} &", "until test -e done; do sleep 0.3; done", "kill $!")
    started, waited, _ = metrics(lab)
    assert started["cpu_seconds"] >= 0.45 > waited["cpu_seconds"]
    assert started["peak_memory"] > 150e6 > waited["peak_memory"]


def test_a_reused_step_keeps_the_figures_of_the_run_that_made_it(lab):
    measure = {"speed": {"matches": r"(\d+) tokens/s", "unit": "tokens/s", "better": "higher"}}
    lab.recipe({"run": f"{python(BURN)}; echo 42 tokens/s | tee out", "outputs": ["out"], "measure": measure})
    [made] = metrics(lab)
    assert made["speed"] == 42
    assert metrics(lab) == [made]


@pytest.mark.skipif(os.cpu_count() > 16, reason="one process is too small a share of this host")
def test_a_step_says_how_much_of_the_host_others_used_and_keeps_that_when_reused(lab):
    lab.recipe({"run": "sleep 1.1; touch out", "outputs": ["out"]}, "true")
    with subprocess.Popen(["bash", "-c", "while :; do :; done"]) as other:
        try:
            slept, brief = lab.verify()["steps"]
        finally:
            other.kill()
    assert 0.5 / os.cpu_count() < slept["busy"] <= 1
    assert brief["busy"] is None
    reused, _ = lab.verify()["steps"]
    assert (reused["status"], reused["busy"]) == ("reused", slept["busy"])


def test_a_steps_own_work_is_not_that_of_others(lab):
    lab.recipe(python(BURN.replace("0.5", "1.1")))
    [step] = lab.verify()["steps"]
    own = step["metrics"]["cpu_seconds"] / step["seconds"] / os.cpu_count()
    assert step["busy"] + own < 1.1
