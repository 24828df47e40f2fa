"""Failures that bash passes over are caught as they happen, by the runner and by the script alike."""

import subprocess

import pytest

# `broken` is no command.
CAUGHT = [
    "broken && echo loaded\necho done",
    "true && broken && echo loaded >log\necho done",
    "{ broken && echo loaded; }\necho done",
    "if true; then broken && echo loaded; fi\necho done",
    "for tool in broken true; do $tool && echo loaded; done",
    "size=$(for tool in broken true; do $tool; done)",
    "echo London | grep -q Paris && echo right\necho done",
    "export SIZE=$(broken) || false",
    "! echo NaN\necho done",
    "! echo NaN | grep NaN\necho done",
    "export SIZE=$(broken)",
    'readonly SIZE="$(broken)"',
    "declare -x SIZE=`broken`",
    'echo "checksum: $(broken)"',
    "SIZE=$(broken) true",
    "size=$(broken)$(echo b)",
    "size=$(basename $(broken) x)",
    "for file in $(broken); do true; done",
    "cat <<END\n$(broken)\nEND",
    'read -r size <<<"$(broken)"',
    '[ "$(broken a)" = "$(broken b)" ]',
    'test -z "$(broken)"',
    "report=$(broken; echo read)",
    "diff <(broken a) <(broken b)",
    "while read -r line; do true; done < <(broken)",
    "broken &\nwait",
    "broken & a=$!\ntrue & b=$!\nwait $a $b",
    'echo "$(echo a | tee /missing/folder/log)"',
    "broken && echo loaded\nif true; then echo done; fi",
    "for n in 1 2; do broken $n 2>log && echo loaded; done\necho done",
    "broken | cat && echo loaded\necho done",
    'echo "$(broken | tr a b)"',
    'echo "$(true && broken)"',
    'eval "$(broken)"',
    "source <(broken)",
    "echo 'return 3' >settings\nsource ./settings && echo loaded\necho done",
    "seq 1000000 | head -3 && broken\necho done",
    "broken | head -3",
    "size=$(broken && echo a) && echo loaded\necho done",
    "seq 2 | while read -r n; do broken && echo loaded; echo done; done",
    'set -u\nbroken  --size=1 \\\n  "a  b" && echo loaded\necho done',
]

# Each is watched, and some command in it has a status that is no failure.
SOUND = """\
mkdir build && cd build
[ -d missing ] && rm -r missing && echo removed
false || mkdir a && cd a
false || name=$(basename "$(ls -d ..)") && echo "$name"
cp missing . 2>/dev/null && echo copied || true
for n in 1 2; do ls && ls -a; grep -q x /dev/null || continue; done
! grep NaN /dev/null
export FOUND=$(command -v missing || echo none) SIZE=$(ls -a | wc -l)
echo "$(ls -a; cat /dev/null)" "$(grep -c x /dev/null || true)"
diff <(ls -a) <(ls -a)
seq 1000000 | head -1 && echo after
first=$(seq 1000000 | head -1)
yes | sed 1q
printf 'if false; then :; fi\\n[ -d missing ] || return 0' >settings
source ./settings && echo sourced
mkdir last && echo "$_" | grep -x last
sleep 60 & slow=$!
false & bad=$!
true &
wait $bad || true
kill -KILL $slow
wait
[[ -o pipefail && -o errexit ]]
echo the end"""


@pytest.mark.parametrize("commands", CAUGHT)
def test_a_failure_that_bash_passes_over_fails_the_run_and_the_script(lab, commands):
    lab.recipe(commands, "true")
    result = lab.verify("demo")
    assert (result["statuses"], result["doubts"]) == (["failed", "skipped"], [])
    assert lab.run_script().returncode
    if "head" not in commands:
        assert not subprocess.run(["bash", "-eo", "pipefail", "-c", commands], check=False).returncode


@pytest.mark.parametrize("keys", [{}, {"secrets": ["TOKEN"]}, {"servers": "detected"}])
def test_what_is_no_failure_passes(lab, keys):
    lab.recipe(*SOUND.split("\nsleep")[0].replace("\n", "\n:\0").split("\0"), **keys)
    verified = lab.cli("verify", "demo")
    assert verified.exit_code == 0, verified.output
    assert lab.run_script().returncode == 0
    lab.recipe({"run": "sleep" + SOUND.split("\nsleep")[1], "expect": {"contains": "the end"}}, **keys)
    assert lab.verify("demo")["status"] == "passed"


@pytest.mark.parametrize("commands", ["broken && echo loaded\necho done", "export A=$(broken)\necho done"])
def test_the_command_is_named_and_nothing_runs_after_it(lab, commands):
    lab.recipe({"run": commands + " >$LAB/after", "outputs": ["a"]}, secrets=["TOKEN"])
    assert "Status 127, which bash would pass over: broken" in lab.cli("verify", "demo").output
    assert not (lab.root / "after").exists()


def test_a_chain_that_fails_is_retried(lab):
    lab.recipe({"run": "echo >>tries\ngrep -c '' tries | grep -x 2 && echo second\necho done", "retries": 1})
    assert lab.verify("demo")["status"] == "passed"


@pytest.mark.parametrize("keys", [{}, {"servers": "detected"}])
@pytest.mark.parametrize("last", ["wait", 'true & wait "$!"'])
def test_a_job_of_an_earlier_step_fails_the_run(lab, keys, last):
    lab.recipe("broken & job=$!", "while kill -0 $job 2>/dev/null; do sleep 0.05; done", last, **keys)
    assert lab.verify("demo")["status"] == "failed"
    assert lab.run_script().returncode
