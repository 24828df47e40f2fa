import pytest


@pytest.mark.parametrize(
    ("needs", "reason"),
    [
        ({"gpu": "gfx000", "gpus": 8}, "gfx000"),
        ({"memory": "900TB"}, "900 TB of memory"),
        ({"disk": "900000TB"}, "of disk"),
        ({"env": "NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE"),
        ({"commands": ["bash", "no-such-program"]}, "no-such-program"),
        ({"download": "16GB"}, "--max-download is 10 GB"),
    ],
)
def test_a_lack_skips_the_step_and_all_after_it_with_the_reason(lab, needs, reason):
    lab.recipe("true", {"needs": needs, "run": 'touch "$LAB/ran"'}, 'touch "$LAB/ran"')
    result = lab.verify()
    assert (result["status"], result["exit"]) == ("partial", 0)
    assert result["statuses"] == ["passed", "skipped", "skipped"]
    assert "'s2'" in result["reason"]
    assert reason in result["reason"]
    assert not (lab.root / "ran").exists()


def test_needs_are_looked_for_in_the_live_shell(lab):
    lab.recipe(
        "mkdir bin; ln -s /bin/true bin/tool; PATH=$PWD/bin:$PATH; MODEL=x",
        {"needs": {"commands": "tool", "env": "MODEL", "download": "16GB"}, "run": "tool"},
    )
    assert lab.verify("--max-download", "16GB")["status"] == "passed"


def test_exit_statuses(lab):
    lab.recipe("true", {"needs": {"gpu": "gfx000"}, "run": "true"})
    assert lab.verify("--strict")["exit"] == 1
    lab.recipe({"needs": {"gpu": "gfx000"}, "run": "true"})
    result = lab.verify()
    assert (result["status"], result["exit"]) == ("skipped", 3)
