import os
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidegen.bash.names import is_plain
from guidegen.plan.model import names_used

# `broken` is no command, so each of these has a failure, and bash is asked whether it really is hidden.
# The run can't see these. Those that it can are in tests/run/test_watch.py.
HIDDEN = [
    "load() { broken && echo loaded; echo done; }\nload",
    "(broken; echo loaded) || false",
    "load() { broken; echo loaded; }\nload || false",
    "load() { broken; echo loaded; }\nsize=$(load)",
    "[ -f missing ] && [ -d . ]\necho done",
    "find . -maxdepth 0 -exec broken {} \\;",
    "load() { local size=$(broken); }\nload",
    "broken &\necho started",
    'broken &\ntrue &\nwait "$!"',
    "set +e\nbroken\necho done",
    "set +o pipefail\nbroken | cat",
    "true > >(broken)",
    "coproc broken\necho done",
    "bash -c 'broken; echo done'",
    'timeout 60 sh -c "broken | cat"',
    "bash -ec 'broken | cat'",
    "bash -eo pipefail -c 'export SIZE=$(broken)'",
    "bash <<'END'\nbroken\necho done\nEND",
    "broken && echo loaded\n(true)",
    "broken && echo loaded\nif broken; then :; fi",
]
SOUND = [
    "mkdir build && cd build",
    "(mkdir build && cd build)\necho done",
    "[ -d build ] && rm -r build\necho done",
    "command -v ninja >/dev/null && echo found\necho done",
    "[ -d a ] && [ -d b ] && rm -r a\necho done",
    "grep -q old config && sed -i s/old/new/ config\necho done",
    "make && make install || false\necho done",
    "if make && make check; then echo a; elif make a && make b; then echo b; fi\necho done",
    "if true; then make && make check; else echo b; fi",
    "for n in 1 2; do curl -f localhost && break; sleep 1; done\necho done",
    "until ! pgrep server; do sleep 1; done\necho done",
    "! grep NaN logits.txt",
    "! grep NaN logits.txt || false\necho done",
    'size=$(wc -c <weights.bin)\nexport size\necho "$size"',
    'here=$(cd "$(dirname "$0")" && pwd)',
    'make -j"$(nproc)" PREFIX="$(pwd)" NAME="$(echo a | tr a b)"',
    'export STAMP="$(date +%s)"',
    'echo "$(git describe || true)"',
    '[ "$(cat answer.txt)" = Paris ]',
    'if [ -z "$(ls)" ]; then echo empty; fi',
    "make > >(tee log) 2>&1",
    'make a & a=$!\nmake b & b=$!\nwait "$a"\nwait "$b"',
    "server &\npid=$!\nkill $pid",
    "echo $((6 & 3)) &>log",
    'echo \'Hello!How\' "Done!" "a! b" ${!name} [!a]* a\\!b # no!x',
    "[ a != b ]",
    "cat >run.sh <<'END'\n#!/bin/bash\nset -e\na && b\nexit $(c)\nEND",
    "cat >run.sh <<END\n#!/bin/bash\necho $HOME!x\nEND",
    "(set -e; make; exit 0)",
    "set -x -o pipefail",
    "exec >log",
    "bash -c 'make && make check'",
    "bash -eo pipefail -c 'make | tee log; make check'",
    "bash <<'END'\nset -e\nmake\nmake check\nEND",
    "timeout 60 bash -c 'until curl localhost | grep -q up; do sleep 1; done'",
    "bash build.sh <<END\nyes\nno\nEND",
]


def warnings(lab, *arguments):
    checked = lab.cli("check", *arguments)
    assert checked.exit_code == 0, checked.stderr
    return checked.stderr.splitlines()


@pytest.mark.parametrize("commands", HIDDEN)
def test_a_failure_that_bash_hides_is_a_doubt(lab, commands):
    ran = subprocess.run(["bash", "-eo", "pipefail", "-c", commands], capture_output=True, check=False)
    assert ran.returncode == 0
    lab.recipe(commands)
    assert re.match(r".*demo.yaml:\d+:\d+: warning: ", warnings(lab, "demo")[0])
    result = lab.verify("demo")
    assert result["status"] in ("partial", "failed")
    assert (result["exit"], bool(result["doubts"])) == (1, True)


@pytest.mark.parametrize("commands", SOUND)
def test_sound_bash_is_left_alone(lab, commands):
    lab.recipe(commands, "true")
    assert warnings(lab, "demo") == []


@pytest.mark.parametrize(
    "commands",
    [
        'echo "Hello!How"',
        "echo Hello!How",
        'echo "a!$HOME"',
        "false || exit 1",
        "set -eu\nfalse",
        "exec true",
        "alias echo=false\necho",
    ],
)
def test_what_goes_wrong_in_a_terminal_is_warned_of(lab, commands):
    pasted = subprocess.run(
        ["bash", "--norc", "-i"],
        input=f"{commands} && echo went-$((1+1))\necho alive-$((1+1))\n".replace("false &&", "false;"),
        env={"PATH": os.environ["PATH"], "HOME": "/x", "HISTFILE": "", "PS1": ""},
        capture_output=True,
        text=True,
        check=False,
        start_new_session=True,
    )
    assert not re.fullmatch(r"(Hello!How|a!/x)\nwent-2\nalive-2\n", pasted.stdout)
    lab.recipe(commands)
    assert "terminal" in warnings(lab, "demo")[0]


def test_commands_that_are_printed_as_if_they_were_output_are_warned_of(lab):
    lab.recipe({"run": "set -v\n: Paris", "expect": {"contains": "Paris"}})
    assert "'set -v'" in warnings(lab, "demo")[0]


def test_strict_fails_on_a_warning_which_names_its_line_despite_templates(lab):
    lab.write(
        "recipes/demo.yaml",
        "format: 1\ntitle: T\nvars: {flags: [-a, -b, -c]}\nsteps:\n  - id: a\n    stage: run\n    run: |\n"
        "      ls \\\n        {{ flags | lines }}\n      ls > >(cat {{ flags[0] }})\n      ls\n      ls\n",
    )
    [warning] = warnings(lab)
    assert "demo.yaml:10:" in warning
    assert lab.cli("check", "--strict").exit_code == 1
    lab.recipe("true")
    assert lab.cli("check", "--strict").exit_code == 0


@pytest.mark.parametrize(
    ("commands", "warned"),
    [
        ("cd build", True),
        ("export CC=gcc", True),
        (". env.sh", True),
        ("model=a", True),
        ("other=a", False),
        ("model=a make", False),
        ("(cd build; make)", False),
        ("cd build\nmake\ncd ..", False),
    ],
)
def test_what_a_reusable_step_changes_for_the_reader_alone_is_warned_of(lab, commands, warned):
    lab.recipe({"run": commands, "outputs": ["build"]}, 'ls "$model"')
    assert any("subshell" in warning for warning in warnings(lab, "demo")) == warned


def test_a_rehearsal_s_commands_are_reviewed_too(lab):
    lab.recipe({"run": "true", "rehearse": {"run": "set +e"}})
    assert "go unseen" in warnings(lab)[0]
    lab.recipe({"run": "true", "rehearse": {"run": "if true"}})
    assert "bash can't parse" in lab.cli("check").stderr


@pytest.mark.parametrize(
    ("steps", "warning"),
    [
        (["echo $PORT"], "no $PORT"),
        ([{"serve": "server ${PORT:-80}", "ready": {"port": "${PORT}"}}], "no $PORT"),
        (["echo ${PORT:-80}", "echo ${PORT:-81}"], "80 and 81"),
        (["echo ${PORT:-80}", "echo ${PORT:-80} $PORTS"], None),
        (['export PORT="${PORT:-80}"', "echo $PORT"], None),
    ],
)
def test_a_port_needs_one_default(lab, steps, warning):
    lab.recipe(*steps, ports=["PORT"])
    assert [warning in line for line in warnings(lab, "demo")] == ([True] if warning else [])


def compared(lab, when, tag="compared", name="demo"):
    lab.write(
        "recipes/shared/steps/compare.yaml",
        f"format: 1\nsteps: [{{id: c, stage: run, when: {when}, run: c}}]",
    )
    options = f"{{model: {{values: {{small: {{tags: [{tag}]}}}}}}}}"
    steps = "[{id: a, stage: run, run: a}, {use: compare}]"
    lab.write(f"recipes/{name}.yaml", f"format: 1\ntitle: T\noptions: {options}\nsteps: {steps}")


@pytest.mark.parametrize("when", ["{model: comapred}", "{modle: compared}"])
def test_a_misspelt_name_in_a_shared_step_is_warned_of(lab, when):
    compared(lab, when)
    assert re.search(r"compare.yaml:2:\d+: warning: .*did you mean", warnings(lab, "demo")[0])


def test_a_shared_step_may_name_another_recipe_s_tag_but_not_be_missed_by_a_letter(lab):
    compared(lab, "{model: compared}", name="other")
    compared(lab, "{model: compared}", tag="tiny")
    assert warnings(lab, "demo") == []
    compared(lab, "{model: compared}", tag="comapred")
    assert "the tag 'comapred'; did you mean 'compared'?" in warnings(lab, "demo")[0]


OPTIONS = {"release": {"values": {"one": {}, "two": {}}}, "target": {"values": {"cpu": {}, "gpu": {}}}}


def test_a_row_whose_keys_are_lost_to_an_earlier_one_is_warned_of(lab):
    special = {"of": {"target": "gpu"}, "vars": {"size": "2"}}
    lab.recipe("true", options=OPTIONS, selections=[{"of": {}, "vars": {"size": "1"}}, special])
    assert "lists release=one target=gpu first" in warnings(lab)[0]
    lab.recipe("true", options=OPTIONS, selections=[special, {"of": {}, "vars": {"size": "1"}}])
    assert warnings(lab) == []


def test_a_step_that_no_plan_has_is_warned_of(lab):
    step = {"run": "true", "when": {"target": "gpu"}}
    lab.recipe("true", step, options=OPTIONS, selections=[{"of": {"target": "cpu"}}])
    assert "no plan has the step 's2'" in warnings(lab)[0]


def test_a_variable_that_every_plan_overrides_points_to_overrides(lab):
    def release(keys):
        target = {"values": {"gpu": {"vars": {"flag": "old"}}, "cpu": {"vars": {"flag": "none"}}}}
        options = {"release": {"values": {"two": keys}}, "target": target}
        lab.recipe("echo {{ flag }}", options=options, selections=[{"of": {}}])

    release({"vars": {"flag": "new"}})
    assert re.search("'flag' never takes effect.*'overrides'", warnings(lab)[0])
    release({"overrides": [{"when": {"target": "gpu"}, "vars": {"flag": "new"}}]})
    assert not [line for line in warnings(lab) if "release=two" in line]


@pytest.mark.parametrize(
    ("lock", "warning"),
    [(None, "does not exist"), ("tool==2.0\n", "has tool==2.0"), ("a==1\n", "no tool"), ("Tool==1\n", None)],
)
def test_a_lock_must_exist_and_agree_with_the_pins(lab, lock, warning):
    if lock:
        lab.write("recipes/lock.txt", lock)
    step = {"run": "pip install -c constraints.txt", "lock": "lock.txt"}
    lab.recipe(step, options={"release": {"values": {"one": {"pins": {"tool": "1.0"}}}}})
    assert [warning in line for line in warnings(lab)] == ([True] if warning else [])


def test_an_input_that_status_can_t_follow_is_warned_of(lab):
    lab.recipe({"run": "true", "inputs": ["/usr/bin/env", "$MODEL", str(lab.write("in.txt", "a"))]})
    [warning] = warnings(lab)
    assert "/usr/bin/env is outside the project" in warning


def test_needs_that_no_step_takes_are_warned_of_except_for_a_shape_twin(lab):
    for twin in (False, True):
        value = {"needs": {"run": {"gpu": "gfx942"}}, "shape_twin": twin, "stands_for": ["big"]}
        lab.recipe(
            {"run": "true", "stage": "compile"}, options={"model": {"values": {"a": value, "big": {}}}}
        )
        assert len(warnings(lab)) == (not twin)


@pytest.mark.parametrize(
    "file",
    [
        *(f"recipes/shared/{name}.yaml" for name in ("site", "audit", "policy", "environment", "steps/idle")),
        "signoffs.yaml",
        "slurm.yaml",
    ],
)
def test_check_reads_every_file_of_the_project(lab, file):
    lab.recipe("true")
    lab.write(file, "format: 1\nno_such_key: 1\n")
    checked = lab.cli("check")
    assert checked.exit_code == 2
    assert f"{file}:2:1: unknown key" in checked.stderr


def test_a_plan_names_what_it_reads_but_never_set_and_what_it_calls(lab):
    lab.recipe(
        'FLAGS="$FLAGS -v"; size=1; say() { echo "$size $late"; }; late=1\nONCE=1 timeout 5 tool "${OPT:-a}"',
        {"run": "inner=1; read -r line; for n in 1; do echo $n $line $RANDOM $1; done", "outputs": ["a"]},
        "say $size $ONCE $inner '$QUOTED'\n./build.sh",
        "sort -u a | uniq",
    )
    names = names_used(lab.plans()[0])
    assert names.variables == {"FLAGS", "OPT", "ONCE", "inner"}
    assert names.commands == {"echo", "timeout", "tool", "read", "./build.sh", "sort", "uniq"}


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["a", "b=1", "fi", "time", "in", "-x", ".", "|", "\n", "a\nb"]), max_size=5))
def test_bash_parses_whatever_is_taken_for_plain(words):
    commands = " ".join(["a", *words]).replace(" \n ", "\n")
    parsed = subprocess.run(["bash", "-n", "-c", commands], capture_output=True, check=False)
    assert parsed.returncode == 0 or not is_plain(commands)
