"""The standalone script looks at its needs before its first step."""

import pytest

LATER = {"run": 'echo "got $RARE_TOKEN"', "needs": {"env": "RARE_TOKEN", "commands": "rare-program"}}


def test_a_missing_variable_stops_the_script_before_it_installs(lab):
    lab.recipe("echo installing", "source .venv/bin/activate", LATER)
    ran = lab.run_script()
    assert (ran.returncode, ran.stdout) == (1, "")
    assert ran.stderr.startswith("Set the variable RARE_TOKEN first: the step s3 needs it.")


@pytest.mark.parametrize("first", ["export RARE_TOKEN=abc", "echo RARE_{TO,}KEN=abc >.env; . ./.env", None])
def test_what_is_set_or_an_earlier_step_may_provide_does_not_stop_it(lab, monkeypatch, first):
    if not first:
        monkeypatch.setenv("RARE_TOKEN", "abc")
    lab.recipe(first or "true", LATER)
    ran = lab.run_script()
    assert (ran.returncode, ran.stdout) == (0, "got abc\n")
    assert ran.stderr == "The step s2 will need rare-program, which is not on PATH yet.\n"
