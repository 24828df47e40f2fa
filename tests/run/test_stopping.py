"""`verify --until` and `--shell`, the latter in a real terminal."""

import os
import pty
import select
import subprocess
import sys

import pytest

SERVER = {
    "serve": 'python3 -m http.server --bind 127.0.0.1 "${PORT:-8000}"',
    "ready": {"http": "http://127.0.0.1:${PORT:-8000}/"},
}
SET_UP = "mkdir sub; echo alive >page; cd sub; kept=private; greet() { echo hello; }"
AS_A_LOGIN = "import os, sys; os.login_tty(0); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"


class Terminal:
    def __init__(self, lab, *arguments):
        self.lab, self.seen = lab, b""
        self.master, slave = pty.openpty()
        command = [sys.executable, "-c", AS_A_LOGIN, "-m", "guidegen", *arguments]
        self.process = subprocess.Popen(command, stdin=slave, env=os.environ | {"TERM": "xterm"})
        self.slave = slave

    def wait_for(self, text):
        def shown():
            while select.select([self.master], [], [], 0)[0]:
                self.seen += os.read(self.master, 65536)
            return text.encode() in self.seen

        self.lab.wait_for(shown)
        self.seen = self.seen.partition(text.encode())[2]

    def type(self, text):
        os.write(self.master, text.encode())

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self.process.terminate()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)


@pytest.mark.parametrize("step", ["s1", "s3"])
def test_until_is_no_pass_and_leaves_the_evidence_as_it_was(lab, step):
    lab.recipe("true", {"run": "true", "always": True}, "true")
    ran = lab.verify("--until", step)
    assert (ran["status"], ran["exit"]) == ("partial", 0)
    assert ran["statuses"] == ["passed", "passed", "skipped" if step == "s1" else "passed"]
    assert lab.results("status")[0]["status"] == "unverified"


def test_until_records_a_failure_and_takes_a_guides_line(lab):
    lab.write("guide.md", "```sh\ntrue\n```\n\n```sh\nfalse\n```\n")
    assert lab.verify("guide.md", "--until", "1")["statuses"] == ["passed", "skipped"]
    assert lab.verify("guide.md", "--until", "guide.md:5")["status"] == "failed"
    assert lab.results("status", "guide.md")[0]["status"] == "failed"
    refused = lab.cli("verify", "guide.md", "--until", "3")
    assert (refused.exit_code, "guide.md:1, guide.md:5" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("last", "flags", "status"),
    [
        ("true", ["--until", "s3"], "unverified"),
        ("false", [], "failed"),
        ({"run": "sleep 600", "timeout": "1s"}, [], "failed"),
    ],
)
def test_the_shell_has_the_state_and_the_servers_and_leaving_it_cleans_up(lab, last, flags, status):
    lab.recipe(SERVER, SET_UP, last, ports=["PORT"])
    with Terminal(lab, "verify", "--shell", *flags) as terminal:
        terminal.wait_for("(guidegen) sub")
        terminal.type("setsid sleep 600 & bash -c 'echo going$((1 + 1)); sleep 600'\n")
        terminal.wait_for("going2")
        terminal.type("\x03")  # it ends the command, and not the run
        terminal.wait_for("(guidegen) sub")
        terminal.type('echo "$(greet) $kept $(curl -s --noproxy \\* 127.0.0.1:$PORT/page)"\n')
        terminal.wait_for("hello private alive")
        terminal.type("grep NoNewPrivs /proc/self/status | tr -d '\\t'; exit\n")
        terminal.wait_for("NoNewPrivs:1")
        terminal.wait_for("1 failed" if status == "failed" else "1 partial")
        assert terminal.process.wait() == (status == "failed")
    assert not lab.running()
    assert lab.results("status")[0]["status"] == status
