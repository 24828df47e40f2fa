"""Rehearsals on a mock GPU. The one here is a shell script, since guidegen knows nothing of HIP."""

import json

import pytest
import yaml

from guidegen.host.model import Gpu
from guidegen.host.probe import probe

MOCK = {
    "format": 1,
    "files": ["gpu.sh"],
    "build": "cp gpu.sh gpu && chmod +x gpu",
    "enter": 'PATH="$GUIDEGEN_MOCK:$PATH"',
    "cards": {"gfx000": {"memory": "9kB", "facts": {"WAVE": 64}}},
}
TAKE_BYTES = """#!/bin/sh
[ "$1" -le "$GUIDEGEN_MOCK_MEMORY" ] || exit 1
echo "$1" >"$GUIDEGEN_MOCK/peak"
"""
COMPILE = {"stage": "compile", "run": 'echo "${GUIDEGEN_MOCK:-plain}" > model', "outputs": ["model"]}
ASK = {"run": "echo 'text: 0 0 0'", "expect": {"contains": "Paris"}}
BY_FORM = {"on_mock": {"expect": {"contains": "text:"}}}
JUDGE = {"run": "false", "on_mock": {"skip": True}}


def recipe(lab, *steps, needs=(), mock=(), **value):
    lab.write("recipes/shared/fake/mock.yaml", yaml.safe_dump(MOCK | dict(mock)))
    lab.write("recipes/shared/fake/gpu.sh", TAKE_BYTES)
    target = {"mock": "fake", "needs": {"run": {"gpu": "gfx000", **dict(needs)}}, **value}
    lab.recipe(*steps, options={"target": {"values": {"card": target}}})


def rehearse(lab):
    result = lab.verify("--rehearse")
    assert result["status"] != "passed"
    return result["rehearsal"] | {"statuses": [step["status"] for step in result["rehearsal"]["steps"]]}


def standing(lab):
    [result] = lab.results("status")
    return result["rehearsal"]


def give_a_gpu(monkeypatch, memory=10**9):
    gpu = Gpu(vendor="amd", product="Real", architecture="gfx000", memory=memory, index="97")
    monkeypatch.setattr(
        "guidegen.run.verify.probe", lambda work: probe(work).model_copy(update={"gpus": (gpu,)})
    )


def test_a_plan_runs_to_its_end_on_the_mock_and_is_no_pass(lab):
    sizes = 'echo "$GUIDEGEN_MOCK_GPUS $GUIDEGEN_MOCK_GPU $GUIDEGEN_MOCK_MEMORY $GUIDEGEN_MOCK_WAVE"'
    asked = {"run": sizes, "expect": {"contains": "2 gfx000 5000 64"}, "needs": {"gpu_memory": "5kB"}}
    recipe(lab, COMPILE, "gpu 100; grep plain model", asked, "gpu 300", needs={"gpus": 2})
    rehearsal = rehearse(lab)
    assert (rehearsal["status"], rehearsal["gpu"]) == ("passed", "mock")
    assert [step["metrics"].get("gpu_memory") for step in rehearsal["steps"]] == [None, 100, 100, 300]
    assert rehearsal["hosts"][0].endswith("no GPU but a mock of 2 gfx000 GPUs with 5 kB")
    assert standing(lab) | {"statuses": rehearsal["statuses"]} == rehearsal
    assert "rehearsed on a mock GPU" in lab.cli("status").stdout


def test_a_real_run_is_never_offered_the_mock_and_shares_its_build(lab):
    recipe(lab, COMPILE, "gpu 100")
    assert lab.verify()["statuses"] == ["passed", "skipped"]
    assert rehearse(lab)["statuses"] == ["reused", "passed"]
    assert lab.verify()["status"] == "partial"


def test_a_check_of_content_is_made_unless_the_step_says_what_holds(lab):
    recipe(lab, ASK)
    assert rehearse(lab)["status"] == "failed"
    recipe(lab, ASK | {"on_mock": {"expect": {"contains": "image:"}}})
    assert rehearse(lab)["status"] == "failed"
    recipe(
        lab, "true", ASK | BY_FORM | {"rehearse": {"expect": {"contains": "!"}, "note": "It says !"}}, JUDGE
    )
    rehearsal = rehearse(lab)
    assert rehearsal["statuses"] == ["passed", "passed", "rehearsed"]
    assert [step["unchecked"] for step in rehearsal["steps"]] == [False, True, True]
    assert rehearsal["notes"][1:] == [
        "Only the form of the output was checked in 's2'.",
        "Not run, since there is no answer to judge: 's3'.",
    ]


def test_no_time_or_rate_is_recorded(lab):
    rate = {"rate": {"matches": r"(\d+) tokens", "better": "higher"}}
    recipe(
        lab, {"run": "sleep 0.05; echo $((40 + 7)) tokens", "measure": rate}, {"run": "true", "always": True}
    )
    for step in rehearse(lab)["steps"]:
        assert (step["seconds"], step["metrics"]) == (0, {"gpu_memory": 0})
    [record] = lab.root.glob("evidence/rehearsals/*.json")
    assert "47 tokens" not in record.read_text()


def test_a_real_gpu_is_preferred_and_makes_the_checks_of_content(lab, monkeypatch):
    recipe(lab, {"run": "echo made > answer", "outputs": ["answer"]}, ASK | BY_FORM)
    assert rehearse(lab)["status"] == "passed"
    give_a_gpu(monkeypatch)
    rehearsal = rehearse(lab)
    assert (rehearsal["gpu"], rehearsal["statuses"]) == ("real", ["passed", "failed"])


def test_the_mock_takes_back_no_failure_on_a_real_gpu(lab, monkeypatch):
    give_a_gpu(monkeypatch, memory=5000)
    recipe(lab, ASK | BY_FORM)
    assert rehearse(lab)["status"] == "failed"
    recipe(lab, ASK | BY_FORM, needs={"gpu_memory": "6kB"})
    rehearsal = rehearse(lab)
    assert (rehearsal["status"], rehearsal["gpu"]) == ("passed", "mock")
    assert "Real" not in rehearsal["hosts"][0]
    assert (standing(lab)["status"], standing(lab)["gpu"]) == ("failed", "real")


def test_a_failure_before_the_mock_is_taken_back_by_a_run_that_goes_on_to_it(lab):
    recipe(lab, {"stage": "compile", "run": 'test -e "$LAB/mended"'}, "gpu 1")
    assert rehearse(lab)["gpu"] is None
    lab.write("mended", "")
    rehearse(lab)
    assert standing(lab)["status"] == "passed"


def test_a_card_that_is_too_small_fails_and_a_smaller_need_voids_the_rehearsal(lab):
    recipe(lab, "gpu 3000", needs={"gpu_memory": "2kB"})
    assert rehearse(lab)["status"] == "failed"
    recipe(lab, "gpu 3000", needs={"gpu_memory": "4kB"})
    rehearse(lab)
    assert standing(lab)["status"] == "passed"
    recipe(lab, "gpu 3000", needs={"gpu_memory": "2kB"})
    assert standing(lab)["status"] != "passed"


def test_a_rehearsal_lapses_with_its_checks_and_not_with_the_mock(lab):
    recipe(lab, ASK | BY_FORM)
    [before] = lab.plans()
    rehearse(lab)
    recipe(lab, ASK | BY_FORM | {"optional": True}, mock={"build": "true"})
    assert standing(lab)["status"] == "passed"
    recipe(lab, ASK | {"on_mock": {"skip": True}})
    assert standing(lab)["status"] == "stale"
    assert lab.plans()[0].fingerprint == before.fingerprint


@pytest.mark.parametrize(
    ("mock", "words"),
    [({"commands": "no-such-cc"}, "the command no-such-cc"), ({"build": "false"}, "build the mock GPU")],
)
def test_a_host_that_cannot_build_the_mock_stops_with_that_need(lab, mock, words):
    recipe(lab, COMPILE, "true", mock=mock)
    rehearsal = rehearse(lab)
    assert (rehearsal["status"], rehearsal["gpu"]) == ("partial", None)
    assert words in rehearsal["reason"]


def test_a_record_from_the_mock_is_no_real_run_whatever_it_is_called(lab):
    recipe(lab, "true")
    rehearse(lab)
    [path] = lab.root.glob("evidence/rehearsals/*.json")
    record = json.loads(path.read_text()) | {"kind": "run"}
    del record["rehearsed"]
    record["hosts"][0]["gpus"] = [{"vendor": "amd", "product": "Real", "architecture": "gfx000", "memory": 1}]
    path.write_text(json.dumps(record))
    [result] = lab.results("status")
    assert (result["status"], "mock" in result["reason"]) == ("unverified", True)


@pytest.mark.parametrize(
    ("variable", "value", "content"),
    [("LD_LIBRARY_PATH", "", "GUIDEGEN_MOCK"), ("LD_PRELOAD", "libgpu.so", "/dev/kfd")],
)
def test_a_real_gpu_is_not_named_for_a_shell_that_imitates_one(lab, monkeypatch, variable, value, content):
    give_a_gpu(monkeypatch)
    lab.write("libgpu.so", content)
    recipe(lab, {"stage": "install", "run": f'export {variable}="$LAB/{value}"'}, "true")
    result = lab.verify()
    assert (result["status"], "libgpu.so" in result["reason"]) == ("partial", True)
    lab.write("libgpu.so", "malloc")
    assert lab.verify()["status"] == "passed"


@pytest.mark.parametrize(
    ("step", "keys", "words"),
    [
        ("true", {"needs": {"gpu": "gfx001"}}, "has no card 'gfx001'"),
        ("true", {"mock": {"files": ["gone.c"]}}, "there is no file"),
        ({"run": "true", "on_mock": {}}, {}, "exactly one of 'expect' and 'skip: true'"),
        (JUDGE | {"outputs": ["x"]}, {}, "can't skip"),
    ],
)
def test_a_fault_in_a_mock_is_named(lab, step, keys, words):
    recipe(lab, step, **keys)
    checked = lab.cli("check")
    assert (checked.exit_code, words in checked.output) == (2, True)


@pytest.mark.parametrize(("logged", "status"), [("all is well", "passed"), ("a call was refused", "failed")])
def test_a_server_that_logs_one_of_the_mock_s_errors_fails_though_it_replies(lab, logged, status):
    wait = "echo up; until [ -e asked ]; do sleep 0.1; done"
    serve = f"bash -eo pipefail -c '{wait}; echo {logged}; touch told; exec sleep 99'"
    ask = "touch asked; until [ -e told ]; do sleep 0.1; done"
    server = {"id": "server", "serve": serve, "ready": {"log": "up"}}
    asked = {"run": f"{ask}; echo done", "expect": {"contains": "done"}}
    recipe(lab, server, asked, {"stop": "server"}, mock={"errors": "was refused"})
    assert rehearse(lab)["status"] == status
