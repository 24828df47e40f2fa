"""A server's blocks, pasted into an interactive bash on a terminal."""

import os
import socket
from contextlib import ExitStack

import pexpect
import psutil
import pytest

from guidegen.plan import wrappers
from guidegen.recipe.checks import Ready
from guidegen.workspace.leases import lease_port

SERVE = "python3 -um http.server --bind 127.0.0.1 $PORT"
HTTP = Ready(http="http://127.0.0.1:$PORT/", give_up="startup failed")
STOP = wrappers.stop("server")


@pytest.fixture
def paste(tmp_path):
    """Gives a block's status, and what it printed."""
    with ExitStack() as held:
        own = {"PORT": str(lease_port(held)), "TMPDIR": str(tmp_path), "HISTFILE": "", "TERM": "dumb"}
        environment = os.environ | own | {"PS1": "[status $?]", "PS2": ""}
        bash = pexpect.spawn("bash --norc -i", cwd=tmp_path, env=environment, echo=False, encoding="utf-8")
        held.callback(bash.close)
        bash.expect(r"\[status 0\]")

        def paste(block):
            bash.sendline(block)
            bash.expect(r"\[status (\d+)\]", timeout=60)
            return int(bash.match[1]), bash.before

        paste.port = int(own["PORT"])
        paste.running = lambda: psutil.Process(bash.pid).children()
        yield paste


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("ready", [HTTP, Ready(port="$PORT"), Ready(log="Serving HTTP")])
def test_a_second_start_is_refused_and_the_stop_still_works(paste, ready):
    start = wrappers.start("server", SERVE, ready, 600)
    assert paste(start)[0] == 0
    paste("first=$server_pid")
    status, said = paste(start)
    assert (status, "Stop it first" in said) == (1, True)
    assert paste('test "$first" = "$server_pid"')[0] == 0
    assert paste(STOP)[0] == 0
    assert not answers(paste.port)
    assert paste(start)[0] == paste(STOP)[0] == 0


@pytest.mark.parametrize(
    ("command", "seconds"),
    [
        ("trap '' TERM; echo the cause; echo startup failed; sleep 600", 600),
        ("echo the cause; exit 3", 600),
        ("echo the cause; sleep 600", 0.1),
    ],
)
def test_a_start_that_fails_gives_back_the_prompt_and_leaves_nothing(paste, tmp_path, command, seconds):
    status, said = paste(wrappers.start("server", command, HTTP, seconds))
    assert status == 1
    assert said.index("the cause") < said.index("did not start")
    paste("wait")
    assert not paste.running()
    assert not list(tmp_path.iterdir())


def test_the_reader_s_variables_and_functions_stay(paste):
    paste("set -u; deadline=friday; SECONDS=5000; is_ready() { echo mine; }")
    assert paste(wrappers.start("server", SERVE, HTTP, 600))[0] == paste(STOP)[0] == 0
    assert "friday 1 mine" in paste("echo $deadline $((SECONDS >= 5000)) $(is_ready)")[1]


def test_stopping_a_server_that_is_not_running_is_harmless(paste):
    paste("set -eu")
    status, said = paste(STOP)
    assert (status, said.strip()) == (0, "The server is not running.")


def test_a_ready_line_may_be_coloured(paste):
    command = r"printf '\033[1mis\033[0m up\r\n'; sleep 600"
    assert paste(wrappers.start("server", command, Ready(log="is up$"), 5))[0] == paste(STOP)[0] == 0
