import socket
from contextlib import ExitStack

import pytest

from guidegen.run.console import Console
from guidegen.workspace.leases import lease_port

SERVE = "python3 -um http.server --bind 127.0.0.1 ${PORT:-8000}"
URL = "http://127.0.0.1:${PORT:-8000}/"
ASK = {"run": f"curl -fsS --noproxy '*' {URL}", "expect": {"contains": "hello"}}


@pytest.fixture
def port(monkeypatch):
    with ExitStack() as held:
        monkeypatch.setenv("PORT", str(number := lease_port(held)))
    return number


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("ready", [{"http": URL}, {"port": "${PORT:-8000}"}, {"log": r"Serving .* port \d+"}])
def test_a_server_is_waited_for_asked_and_stopped(lab, ready):
    lab.recipe(
        "echo hello > index.html",
        {"serve": f"sleep 0.3\n{SERVE} | cat", "ready": ready},
        ASK,
        {"stop": "s2"},
        f"! {ASK['run']}",
        ports=["PORT"],
    )
    assert lab.verify()["status"] == "passed"


@pytest.mark.parametrize(("last", "passes"), [("true", True), ("false", False)])
def test_the_script_stops_its_server_however_it_ends(lab, port, last, passes):
    lab.recipe("echo hello > index.html", {"serve": SERVE, "ready": {"http": URL}}, ASK, last)
    ran = lab.run_script()
    assert "hello" in ran.stdout
    assert (ran.returncode == 0) == passes
    assert not answers(port)


def test_the_script_stops_a_server_that_is_never_ready(lab, port):
    lab.recipe({"serve": SERVE, "ready": {"http": URL + "absent"}, "timeout": "1s"})
    assert "Stopped before the last step" in lab.run_script().stderr
    assert not answers(port)


def test_side_by_side_one_plan_s_server_does_not_answer_for_another_s(lab, port):
    servers = {"good": {"vars": {"serve": SERVE}}, "broken": {"vars": {"serve": "sleep 1.5; false"}}}
    lab.recipe(
        {"serve": "{{ serve }}", "ready": {"port": port}}, "sleep 0.4", options={"model": {"values": servers}}
    )
    assert [result["status"] for result in lab.results("verify", "--jobs", 2)] == ["passed", "failed"]


def test_an_old_server_on_the_port_is_a_failure(lab, port):
    lab.recipe({"serve": "sleep 600", "ready": {"port": "$PORT"}})
    with socket.create_server(("127.0.0.1", port)):
        assert lab.verify()["kinds"] == ["port-in-use"]
        assert "already answers" in lab.run_script().stderr


def test_a_server_that_is_never_ready_is_a_failure(lab):
    lab.recipe({"serve": "sleep 600", "ready": {"port": "$PORT"}, "timeout": "1s"}, ports=["PORT"])
    assert lab.verify()["kinds"] == ["never-ready"]
    assert not lab.running()


def test_the_wait_ends_when_a_server_says_that_it_has_given_up(lab):
    ready = {"port": "$PORT", "give_up": "No start"}
    lab.recipe({"serve": "echo No start; sleep 600", "ready": ready, "timeout": "1h"}, ports=["PORT"])
    assert "the server printed 'No start'" in lab.verify()["reason"]
    assert "No start\n" in lab.run_script().stdout


def test_a_server_that_ends_early_is_explained_from_its_output(lab):
    lab.recipe({"serve": "python3 -c 'import not_there'", "ready": {"port": "$PORT"}}, ports=["PORT"])
    assert lab.verify()["kinds"] == ["missing-module", "server-died"]


def test_a_server_that_dies_later_fails_the_step_that_was_running(lab):
    serve = "echo up; until [ -e die ]; do sleep 0.05; done; python3 -c 'import not_there'"
    lab.recipe({"serve": serve, "ready": {"log": "up"}}, "touch die; sleep 600", "true")
    result = lab.verify()
    assert result["statuses"] == ["passed", "failed", "skipped"]
    assert result["kinds"] == ["missing-module", "server-died"]


def test_a_server_that_dies_as_a_step_ends_fails_that_step(lab, monkeypatch):
    monkeypatch.setattr(Console, "_watch", lambda self: None)  # as if it were between two looks
    kill = 'kill -KILL -- -"$s1_pid"; wait "$s1_pid" || true'
    lab.recipe({"serve": "echo up; sleep 600", "ready": {"log": "up"}}, kill, "true")
    assert lab.verify()["statuses"] == ["passed", "failed", "skipped"]
    assert "The server s1 has died" in lab.run_script().stderr


@pytest.mark.parametrize("when", ["USR1", "TERM"])
def test_a_server_must_not_print_what_is_forbidden_even_once_it_is_ready(lab, when):
    serve = f"trap 'echo out of memory; touch said' {when}; echo up; while sleep 0.05; do :; done"
    lab.recipe(
        {"serve": serve, "ready": {"log": "up"}, "expect": {"not_contains": "out of memory"}},
        'kill -USR1 "$s1_pid"; until [ -e said ]; do sleep 0.05; done' if when == "USR1" else "true",
    )
    result = lab.verify()
    assert result["statuses"] == ["passed", "failed"]
    assert "the server 's1': the output contains 'out of memory'" in result["reason"]


def test_what_a_server_or_background_job_prints_is_not_a_later_step_s_output(lab):
    chatter = "while :; do echo chatter; sleep 0.01; done"
    lab.recipe(
        f"{chatter} &",
        {"serve": chatter, "ready": {"log": "chatter"}},
        {"run": "sleep 0.3; echo mine", "expect": {"contains": "mine", "not_contains": "chatter"}},
        {"run": "sleep 0.3", "expect": {"contains": "chatter"}},
    )
    assert lab.verify()["statuses"] == ["passed", "passed", "passed", "failed"]


@pytest.mark.parametrize(("line", "kinds"), [("up ✓", []), ("up u2713", ["never-ready"])])
@pytest.mark.parametrize("declared", [True, False])
def test_a_ready_pattern_means_the_same_for_a_declared_and_a_detected_server(lab, declared, line, kinds):
    server = f"sh -c 'echo {line}; exec sleep 600'"
    step = {"serve": server} if declared else {"run": f"{server} &"}
    step |= {"ready": {"log": r"up \u2713"}, "timeout": "2s" if kinds else "1m"}
    lab.recipe(step, **({} if declared else {"servers": "detected"}))
    assert lab.verify()["kinds"] == kinds
    if declared:
        assert (lab.run_script().returncode == 0) == (not kinds)


@pytest.mark.parametrize(("path", "status"), [("missing", "partial"), ("index.html", "passed")])
def test_an_http_error_from_a_server_after_an_ampersand_is_a_doubt(lab, port, path, status):
    lab.recipe(
        f"echo hello > index.html\n{SERVE} 2>/dev/null & pid=$!",
        f"until curl -s --noproxy '*' {URL}; do sleep 0.1; done",
        f"curl -s --noproxy '*' {URL}{path}",
        'kill "$pid"',
    )
    result = lab.verify()
    assert result["status"] == status
    assert ["/missing with 404" in doubt["message"] for doubt in result["doubts"]] == [True] * (
        path == "missing"
    )
