import os
import subprocess
import sys
from pathlib import Path

import pytest

from guidegen.host.probe import probe
from guidegen.run.plan import run_plan
from guidegen.run.settings import Settings

FAILURES = {
    "a failing middle line": ["echo one\nfalse\necho three"],
    "a failing pipe stage": ["false | cat"],
    "a failing line after a step that ran set +e": ["set +e +o pipefail", "false | cat\ntrue"],
    "a failing last line under set +e": ["set +e\nfalse"],
    "a last line that errexit lets off": ["test -e nothing && echo found"],
    "a failing line after a sourced set +e": ["echo 'set +euo pipefail' > sdk", ". ./sdk\nfalse | cat\ntrue"],
    "exit 0": ["exit 0"],
    "exit 0 after replacing the trap": ["trap 'echo bye' EXIT", "exit 0"],
    "exec": ["exec true"],
    "a killed shell": ["kill -KILL $BASHPID"],
    "a missing output": [{"run": "true", "outputs": ["model.bin"]}],
    "a failing line in a step with outputs": [{"run": "touch out\nfalse\ntrue", "outputs": ["out"]}],
}


@pytest.mark.parametrize("steps", FAILURES.values(), ids=FAILURES)
def test_runner_and_script_both_stop_at(lab, steps):
    lab.recipe(*steps, 'touch "$LAB/reached"')
    result = lab.verify()
    assert (result["status"], result["exit"]) == ("failed", 1)
    assert result["statuses"] == ["passed"] * (len(steps) - 1) + ["failed", "skipped"]
    assert result["kinds"]
    assert lab.run_script().returncode != 0
    assert not (lab.root / "reached").exists()


def test_a_function_that_turns_off_errexit_is_a_doubt(lab):
    lab.recipe("eval 'relax() { set +e; }'", "relax; false; true")
    result = lab.verify()
    [doubt] = result["doubts"]
    assert (result["status"], "turned off 'set -e'" in doubt["message"]) == ("partial", True)


def test_the_script_of_a_rehearsal_runs_the_replaced_commands_and_says_so(lab):
    lab.recipe("echo real")
    assert lab.cli("script", "demo", "--rehearse").exit_code == 2
    lab.recipe({"run": "echo real", "rehearse": {"run": "echo blank", "note": "Blank weights"}})
    assert lab.run_script("--rehearse").stdout == "blank\n"
    assert "# A rehearsal of demo. Blank weights" in (lab.root / "script.sh").read_text()


@pytest.mark.parametrize("middle", ["true", "false", {"serve": "false", "ready": {"log": "up"}}])
def test_the_script_cleans_up_once_however_it_ends(lab, middle):
    first, last = ({"run": f"echo $word {name}", "always": True} for name in ("first", "last"))
    lab.recipe("word=cleaned", first, middle, last)
    ran = lab.run_script()
    assert (ran.stdout, ran.returncode == 0) == ("cleaned first\ncleaned last\n", middle == "true")


def test_a_closed_pipe_is_explained(lab):
    lab.recipe("seq 1000000 | true")
    assert "closed pipe" in lab.verify()["reason"]


def test_an_unclosed_quote_is_refused_by_verify_and_swallows_no_other_step_if_it_is_run(lab):
    lab.recipe("echo 'one", "echo two'")
    assert lab.cli("verify").exit_code == 2
    [outcome] = run_plan(lab.plans()[0], probe(lab.root), Settings(lab.root / "work")).parts
    assert [step.status for step in outcome.steps] == ["failed", "skipped"]


def test_exit_in_a_step_with_outputs_fails_too(lab):
    lab.recipe({"run": "touch out; exit 0", "outputs": ["out"]})
    assert lab.verify()["kinds"] == ["shell-exited"]


def test_folder_variables_and_functions_carry_over_but_not_from_a_step_with_outputs(lab):
    lab.recipe(
        'test -z "$(ls -A)"; mkdir sub; cd sub; word=kept; greet() { echo "hi $1"; }',
        {"run": "cd ..; word=lost; touch made", "outputs": ["made"]},
        {"run": 'greet "$word from ${PWD##*/}"', "expect": {"contains": "hi kept from sub"}},
    )
    result = lab.verify()
    assert (result["status"], result["statuses"]) == ("partial", ["passed"] * 3)
    assert [doubt["message"].count("runs in a subshell") for doubt in result["doubts"]] == [1, 1]
    assert lab.run_script().stdout == "hi kept from sub\n"


@pytest.mark.parametrize(
    "text",
    [
        'test -z "$(cat)"; ! read -r line',
        "set -u; IFS=:; set -f; set -C",
        "set -xv",
        "echo 'set +e; . /dev/null; false; true' > sdk; source sdk",
        "set +e; source /dev/null; false; true",
        "exec 3>a 4>b 5>c 6>d 7>e 8>f 9>g",
        "exec >hidden 2>&1",
        "PATH=/nowhere",
        "sleep 0.1 & wait",
        "printf 'no newline\\377\\0'",
        "# only a comment",
        "echo continued \\",
        "yes | head -1 || test $? = 141",
    ],
)
def test_ordinary_bash_does_not_upset_the_next_step(lab, text):
    lab.recipe(text, {"run": "echo next", "expect": {"contains": "next"}})
    assert lab.verify()["statuses"] == ["passed", "passed"]
    assert lab.run_script().returncode == 0


def test_a_step_can_change_how_later_steps_are_parsed(lab):
    lab.recipe("shopt -s extglob; touch a b", 'test "$(echo !(a))" = b; echo !(a)')
    assert lab.verify()["status"] == "passed"
    assert lab.run_script().stdout == "b\n"


def test_a_step_s_exit_trap_runs_at_the_end(lab):
    lab.recipe("trap 'touch \"$LAB/cleaned\"' EXIT", 'test ! -e "$LAB/cleaned"')
    assert lab.verify()["status"] == "passed"
    assert (lab.root / "cleaned").exists()


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="guidegen is in no virtual environment")
def test_the_shell_has_the_caller_s_environment_less_our_own_virtual_one(lab, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.environ['PATH']}")
    lab.recipe('echo "${VIRTUAL_ENV-none}:$PATH" > "$LAB/seen"')
    lab.verify()
    active, *folders = (lab.root / "seen").read_text().strip().split(":")
    assert active == "none"
    assert f"{sys.prefix}/bin" not in folders


@pytest.mark.parametrize("option", ["--work", "--evidence", "--junit"])
def test_a_folder_that_can_t_be_made_is_refused_before_anything_runs(lab, option):
    lab.recipe('touch "$LAB/ran"')
    assert lab.cli("verify", option, "recipes/demo.yaml/below").exit_code == 2
    assert not (lab.root / "ran").exists()


def test_a_time_limit_fails_the_step(lab):
    lab.recipe({"run": "echo waiting; sleep 600", "timeout": "300ms"}, "true")
    result = lab.verify()
    assert (result["statuses"], result["kinds"]) == (["failed", "skipped"], ["timeout"])
    assert not lab.running()


def test_a_failure_shows_the_step_its_output_its_log_and_a_way_back_in(lab, monkeypatch):
    monkeypatch.setenv("PRIVATE", "the-caller-s-own")
    monkeypatch.setenv("GUIDEGEN_PASS_ENV", "PRIVATE")
    lab.recipe(
        "mkdir sub; cd sub; export A='x y'; b=(1 2); f() { echo \"$A ${b[1]} ${PWD##*/}\"; }",
        "seq 500; false",
    )
    shown = lab.cli("verify").stdout
    assert "step 's2' failed" in shown
    assert "| 500" in shown
    assert "\x1b" not in shown
    assert "\n1\n2\n" in Path(shown.split("The whole log: ")[1].splitlines()[0]).read_text()
    again = shown.split("A shell at that point: ")[1].splitlines()[0]
    resumed = subprocess.run(
        f"{again} -i -c f", shell=True, capture_output=True, text=True, start_new_session=True
    )
    assert resumed.stdout == "x y 2 sub\n"
    assert b"the-caller-s-own" not in lab.written()


def test_the_reader_s_files_are_saved_whole(lab):
    text = "END_OF_FILE\n$HOME `date` {{ x }}\n\ttab \\\n"
    lab.write("recipes/tools/note.txt", text)
    lab.recipe({"files": ["tools/note.txt"], "run": 'cmp note.txt "$LAB/recipes/tools/note.txt"'})
    assert lab.verify()["status"] == "passed"
    assert lab.run_script().returncode == 0


def test_carry_starts_a_new_shell_in_a_folder_with_those_files_alone(lab):
    lab.recipe(
        {"run": "mkdir -p d/e; echo 1 > d/e/f; echo 2 > g; touch left", "outputs": ["d", "g", "left"]},
        "export OLD=1",
        {
            "carry": ["d/e", "g"],
            "run": 'test -z "$OLD"; test "$(echo $(find . -type f | sort))" = "./d/e/f ./g"',
        },
    )
    assert lab.verify()["statuses"] == ["passed"] * 3
    assert lab.verify()["statuses"] == ["reused", "passed", "passed"]
    assert lab.run_script().returncode == 0


@pytest.mark.parametrize("commands", ["true", "mkdir model; ln -s nowhere model/weights"])
def test_carrying_what_was_never_made_fails(lab, commands):
    lab.recipe(commands, {"carry": ["model"], "run": "true"})
    assert lab.verify()["kinds"] == ["missing-input"]


def test_orphans_that_end_while_the_shell_tells_its_state_do_not_garble_it(lab):
    lab.recipe(
        "echo 'until [ -e enough ]; do (true &); done' > orphans.sh",
        "for n in {1..3000}; do declare v$n=word; done\nbash orphans.sh & pid=$!",
        {"run": "echo made > a", "outputs": ["a"]},
        {"run": "cat a", "expect": {"contains": "made"}},
        'touch enough\nwait "$pid"',
    )
    result = lab.verify()
    assert (result["status"], result["doubts"]) == ("passed", [])
