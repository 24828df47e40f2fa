"""Markdown guides and the kinds of step that they need, run in a real shell with real servers."""

import os
import socket
import subprocess
import sys
import zipfile

import pytest

SERVER = "python3 -m http.server --bind 127.0.0.1 {}"
CLIENT = "curl -fsS --noproxy '*' http://127.0.0.1:{}/page.txt"


def fence(text, label="bash"):
    return f"```{label}\n{text}\n```\n\n"


def mark(text):
    return f"<!-- guidegen: {text} -->\n"


@pytest.fixture
def verify(lab, monkeypatch):
    monkeypatch.setattr("guidegen.plan.steps.RUN_TIMEOUT", 240)  # a server that is missed would hang

    def run(*pieces):
        text = "".join(pieces)
        guide = lab.write("guide.md", text)
        result = lab.verify("guide.md")
        assert guide.read_text() == text
        assert not lab.running()
        return result

    return run


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_a_sound_guide_passes_and_so_do_its_recipe_and_its_script(lab, verify):
    result = verify(
        fence("mkdir a && cd a\nexport WHO=world\nseq 100000 | head -1"),
        fence("def greet(name):\n    return f'Hello, {name}'", 'python title="lib/greet.py"'),
        fence("import os\nfrom lib.greet import greet\nwords = greet(os.environ['WHO'])", "python"),
        fence("cd .. && export WHO=moon"),
        fence("print(words, os.environ['WHO'], file=open('out.txt', 'w'), flush=True)", "python"),
        fence(">>> for n in (1, 2):\n...     n\n1\n2\n>>> words\n'Hello, world'", "pycon"),
        fence(
            "$ cat out.txt\nHello, ... moon\n$ ls\na  out.txt\n$ cat b\ncat: b: No such file or directory",
            "console",
        ),
        fence("$ false\n$ echo $?\n1", "console"),
        fence("graph LR", "mermaid"),
    )
    assert (result["status"], result["statuses"]) == ("passed", ["passed"] * 8 + ["shown"])
    lab.write("recipes/demo.yaml", lab.cli("import", "guide.md").stdout)
    assert lab.verify("demo")["statuses"] == result["statuses"]


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("bash", "false\ntrue"),
        ("bash", "cd gone && ls\ntrue"),
        ("bash", "false | cat"),
        ("bash", "seq 100000 | head -1\nfalse\ntrue"),
        ("bash", "python3 gone.py &"),
        ("console", "$ echo 12\n2"),
        ("console", "$ echo a; echo b\nb\na"),
        ("console", "$ echo a\n$ true\na"),
        ("console", "$ echo 0 errors; false\n0 errors"),
        ("console", "$ echo fine\nerror: on purpose"),
        ("python", "import gone"),
        ("python", "raise SystemExit(3)"),
        ("python", "import os; os._exit(0)"),
        ("pycon", ">>> 1 + 1\n3"),
    ],
)
def test_a_rotten_block_is_named_by_its_opening_fence(verify, label, text):
    result = verify(fence("true"), fence(text, label), fence("true"))
    last = "passed" if result["kinds"] == ["expectation-failed"] else "skipped"
    assert (result["exit"], result["statuses"]) == (1, ["passed", "failed", last])
    assert "guide.md:5 " in result["reason"]


def test_a_mark_says_what_the_output_must_contain(verify):
    assert verify(mark("expect a"), fence("$ echo a\n$ echo b", "console"))["status"] == "passed"
    assert verify(mark("expect c"), mark("expect a"), fence("echo a"))["status"] == "failed"


def test_a_command_that_is_left_out_makes_it_partial_and_nothing_run_is_no_pass(verify):
    result = verify(fence("true"), fence("sudo true"))
    assert result["status"] == "partial"
    assert "guide.md:5" in result["reason"]
    assert verify(fence("true"), mark("skip"), fence("sudo true"))["status"] == "passed"
    assert verify(fence("{}", "json"))["status"] == verify("")["status"] == "skipped"


def test_a_script_can_call_a_guarded_program_only_if_the_guide_allows_it(lab, verify, monkeypatch):
    lab.write("bin/docker", '#!/bin/sh\ntouch "$LAB/called"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{lab.root}/bin:{os.environ['PATH']}")
    pieces = [fence("docker ps", 'sh title="go.sh"'), fence("sh go.sh")]
    assert verify(*pieces)["status"] == "failed"
    assert not (lab.root / "called").exists()
    assert verify(mark("allow docker"), *pieces)["status"] == "passed"
    assert (lab.root / "called").exists()


@pytest.mark.parametrize(
    "start",
    [
        SERVER,
        SERVER + " 2>&1 | tee log",
        "(sleep 1; " + SERVER + ") &",
        "bash -c 'sleep 1; " + SERVER + " &'",
    ],
)
def test_a_block_that_goes_on_listening_is_a_server(verify, port, start):
    result = verify(
        fence(f"mkdir www; cd www; WORD=hi\n{start.format(port)}"),
        fence('echo "$WORD" > page.txt'),
        fence(f"$ {CLIENT.format(port)}\nhi", "console"),
    )
    assert result["statuses"] == ["passed"] * 3


@pytest.mark.parametrize("ending", ["", " &"])
def test_the_lines_after_a_server_in_its_own_block_are_run_and_can_fail(verify, port, ending):
    lines = f"{SERVER.format(port)}{ending}\n{CLIENT.format(port)}\ntrue"
    assert verify(fence(f"touch page.txt\n{lines}"))["status"] == "passed"
    assert "exit status 22" in verify(fence(lines))["reason"]


def test_a_guide_may_kill_its_server_by_the_pid_of_tee_and_start_it_again(verify, port):
    start = fence(f"touch page.txt\n{SERVER.format(port)} |& tee log &\nserver=$!")
    assert verify(*[start, fence(CLIENT.format(port)), fence("kill -9 $server")] * 2)["status"] == "passed"


def test_a_server_that_is_given_another_application_replaces_the_first(verify, port):
    host = fence(f"echo '{SERVER.format(port)}' > host; touch page.txt")
    blocks = host, fence("sh host main:app"), fence("sh host other:app"), fence(CLIENT.format(port))
    assert verify(*blocks)["status"] == "passed"


def test_a_foreground_server_that_is_started_again_replaces_the_first(verify, port):
    again = fence(f"mkdir b; touch b/page.txt\n{SERVER.format(port)} --directory b")
    assert verify(fence(SERVER.format(port)), again, fence(CLIENT.format(port)))["status"] == "passed"


@pytest.mark.parametrize(("status", "verdict"), [(0, "passed"), (3, "failed")])
def test_a_server_that_dies_is_blamed_and_one_that_finishes_is_not(verify, port, status, verdict):
    once = f"import socket\nsocket.create_server(('127.0.0.1', {port})).accept()\nraise SystemExit({status})"
    result = verify(
        fence(once, "python title=once.py"),
        fence("python3 once.py"),
        fence(f": >/dev/tcp/127.0.0.1/{port}; sleep 1"),
    )
    assert result["status"] == verdict
    assert ("the server that guide.md:7 started has died" in result["reason"]) == bool(status)


def test_a_program_that_listens_for_a_while_and_then_fails_is_no_server(verify, port):
    code = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(2); exit(1)"
    assert verify(fence(f'python3 -c "{code}"'))["status"] == "failed"


def test_a_python_block_can_be_a_server_to_the_next(verify, port):
    address = ("127.0.0.1", port)
    serve = f"from http.server import *\nHTTPServer({address}, SimpleHTTPRequestHandler).serve_forever()"
    ask = f"import socket\nsocket.create_connection(('127.0.0.1', {port})).close()"
    assert verify(fence(serve, "python"), fence(ask, "python"))["status"] == "passed"


@pytest.mark.parametrize("ending", ["", " &"])
def test_a_mark_says_when_a_server_is_ready(verify, ending):
    worker = fence(f"bash -ec 'sleep 1; touch up; echo Now ready; sleep 600'{ending}")
    assert verify(mark("serve log='w ready'"), worker, fence("test -e up"))["status"] == "passed"
    assert verify(mark("serve log=never"), mark("timeout 1s"), worker)["status"] == "failed"


def test_installs_and_settings_go_to_a_scratch_environment(lab, verify, monkeypatch):
    with zipfile.ZipFile(lab.write("pebble-1-py3-none-any.whl", ""), "w") as wheel:
        wheel.writestr("pebble.py", "")
        wheel.writestr("pebble-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pebble\nVersion: 1\n")
        wheel.writestr("pebble-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("pebble-1.dist-info/RECORD", "")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "mine"], check=True)
    monkeypatch.setenv("PATH", f"{lab.root}/mine/bin:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(lab.write("home/.bashrc", "").parent))
    result = verify(
        fence("import sys", "python"),
        fence("pip install --no-index ./pebble-1-py3-none-any.whl\necho 'alias a=b' >> ~/.bashrc"),
        fence("import pebble", "python"),
    )
    assert result["status"] == "passed"
    assert not list((lab.root / "mine").rglob("pebble*"))
    assert not (lab.root / "home/.bashrc").read_text()


def test_a_script_that_calls_python_gets_the_scratch_environment_too(lab, verify):
    lab.write("setup.sh", "python3 -c 'import sys; print(sys.prefix)'")
    assert verify(fence("$ sh setup.sh\n.../runs/.../venv", "console"))["status"] == "passed"


def test_a_guide_uses_a_copy_of_its_repository(lab, verify):
    lab.write("examples/x.py", "print('x')")
    lab.write("left-over.txt", "")
    lab.write(".gitignore", "left-over.txt")
    subprocess.run(["git", "init", "-q"], check=True)
    result = verify(
        fence("python3 examples/x.py\ngit add .\nrm guide.md examples/x.py"), fence("cat left-over.txt")
    )
    assert result["statuses"] == ["passed", "failed"]
    assert (lab.root / "examples/x.py").exists()
    assert not subprocess.run(["git", "ls-files"], capture_output=True, check=True).stdout


FLAKY = 'echo >> "$LAB/tries"\ntest "$(wc -l < "$LAB/tries")" -ge {}\necho done'


@pytest.mark.parametrize(("needed", "status"), [(2, "passed"), (3, "failed")])
def test_a_retry_is_bounded(lab, needed, status):
    lab.recipe({"run": FLAKY.format(needed), "retries": 1})
    assert lab.verify()["status"] == status
    assert (lab.root / "tries").read_text() == "\n\n"


def test_clean_up_runs_after_a_failure_with_the_shells_variables(lab, verify):
    result = verify(
        fence("NAME=cleaned"),
        mark("may-fail"),
        fence("false"),
        fence("false"),
        mark("always"),
        fence('touch "$LAB/$NAME"'),
    )
    assert (result["status"], result["statuses"]) == ("failed", ["passed", "passed", "failed", "passed"])
    assert (lab.root / "cleaned").exists()


def test_the_script_does_what_the_runner_does_for_each_kind(lab):
    steps = [
        "{id: a, text: Words}",
        '{id: b, file: a b/c.txt, content: "$x END_OF_FILE\\n"}',
        "{id: c, python: \"text = open('a b/c.txt').read()\"}",
        "{id: d, show: exit 1}",
        "{id: e, session: '>>> print(text)'}",
    ]
    lab.write("recipes/demo.yaml", f"format: 1\ntitle: T\nsteps: [{', '.join(steps)}]")
    assert lab.verify()["statuses"] == ["shown", "passed", "passed", "shown", "passed"]
    ran = lab.run_script()
    assert (ran.returncode, ran.stdout) == (0, "$x END_OF_FILE\n\n")


def test_a_verified_guide_is_part_of_the_project_and_nothing_shipped_is(lab, verify):
    (lab.root / "recipes").rmdir()
    assert "come with guidegen" in lab.cli("check").stderr
    verify(fence("false"))
    assert [(r["recipe"], r["status"]) for r in lab.results("status")] == [("guide.md", "failed")]
    checklist = lab.cli("checklist")
    assert (checklist.exit_code, "guide.md:1" in checklist.stdout) == (1, True)
    lab.cli("verify", "--junit", "junit.xml")
    assert "guide.md:1" in (lab.root / "junit.xml").read_text()


CRASHES = """python3 -c '
import http.server as s, os, signal
class H(s.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response({code}); self.send_header("Content-Length", "0"); self.end_headers()
        {then}
signal.signal(signal.SIGTERM, {on_term})
s.HTTPServer(("127.0.0.1", {port}), H).serve_forever()'"""


def server(port, code=200, then="pass", on_term="signal.SIG_DFL"):
    return CRASHES.format(port=port, code=code, then=then, on_term=on_term)


@pytest.mark.parametrize("then", ["os._exit(3)", "os.kill(os.getpid(), 9)"])
def test_no_word_excuses_a_server_that_has_died(verify, port, then):
    ask = f"""curl -s localhost:{port}/shutdown -d '{{"stop": "kill"}}' # quit\nsleep 1"""
    result = verify(fence(server(port, then=then)), fence(ask))
    assert (result["status"], result["kinds"][-1]) == ("failed", "server-died")


@pytest.mark.parametrize(
    ("on_term", "status"), [("signal.SIG_DFL", "passed"), ("lambda *_: os._exit(3)", "partial")]
)
def test_a_server_that_is_stopped_is_judged_by_how_it_ends(verify, port, on_term, status):
    start = server(port, on_term=on_term) + " &"
    result = verify(fence(start), fence(f"curl -s localhost:{port} -d a"), fence("kill $!"))
    assert result["status"] == status


def test_a_server_counts_only_once_something_else_has_used_it(verify, port):
    hangs = (
        f'python3 -c \'import socket as s, signal; a = ("127.0.0.1", {port}); '
        "own = s.create_server(a), s.create_connection(a); signal.pause()' &"
    )
    result = verify(fence(hangs))
    [doubt] = result["doubts"]
    assert (result["status"], result["exit"], doubt["place"]) == ("partial", 1, "guide.md:1")
    assert verify(doubt["remedy"] + "\n", fence(hangs))["status"] == "passed"


@pytest.mark.parametrize(
    "job", ["false &\ntrue &\nsleep 0.2", "({ until [ -e go ]; do :; done; false; } &)\ntouch go"]
)
def test_a_job_that_fails_fails_the_guide(verify, job):
    assert verify(fence(job))["status"] == "failed"


@pytest.mark.parametrize("job", ["(false &)", "(sleep 0.5; false &)", "(false &); sleep 0.5"])
def test_a_job_that_its_subshell_outlives_is_no_pass(verify, job):
    assert verify(fence(f"{job}\nsleep 0.5"))["exit"] == 1


def test_an_http_error_of_its_own_server_is_a_doubt_unless_the_guide_shows_it(verify, port):
    address = f"127.0.0.1:{port}"
    python = (
        f"import http.client as h\nc = h.HTTPConnection('{address}')\nc.request('GET', '/b')\nc.getresponse()"
    )
    result = verify(
        fence(SERVER.format(port)),
        fence(f"curl -s http://{address}/a"),
        fence(python, "python"),
        fence(f"$ curl -so /dev/null -w '%{{http_code}}' {address}/c\n404", "console"),
        mark("may-fail") + fence(f"curl -s {address}/d"),
        fence(f"curl -fs {address}/e || true"),
        fence(f"curl -s {address}/f\ntouch f\ncurl -s {address}/f"),
    )
    assert (result["status"], result["exit"]) == ("partial", 1)
    assert [doubt["message"].split()[4] for doubt in result["doubts"]] == ["/a", "/b"]


def test_an_http_error_is_seen_though_the_server_logs_nothing(verify, port):
    result = verify(
        fence(server(port, code=500) + " 2>/dev/null"), fence(f"curl -s localhost:{port}/v1 -d a")
    )
    assert "/v1 with 500" in result["doubts"][0]["message"]


def test_a_script_that_serves_on_the_same_port_replaces_the_first(verify, port):
    script = fence(f"mkdir a b; touch b/page.txt\necho 'cd $1; {SERVER.format(port)}' > preview")
    blocks = script, fence("sh preview a"), fence("sh preview b"), fence(CLIENT.format(port))
    assert verify(*blocks)["status"] == "passed"


def test_a_second_server_on_a_port_is_a_question_whose_mark_stops_the_first(verify, port):
    first, ask = fence(server(port, code=200)), fence(f"curl -fs localhost:{port} -d a")
    second, ask_second = fence(SERVER.format(f"$(({port - 1} + 1))")), fence(f"curl -fs localhost:{port}")
    result = verify(first, ask, second, ask_second)
    [doubt] = result["doubts"]
    assert (result["status"], doubt["remedy"]) == ("partial", f"<!-- guidegen: serve port={port} -->")
    assert verify(first, ask, doubt["remedy"] + "\n" + second, ask_second)["status"] == "passed"


IN_PYTHON = (
    "import http.server as h\nh.HTTPServer(('127.0.0.1', {}), h.SimpleHTTPRequestHandler).serve_forever()"
)


def by_hand(lab, *pieces):
    lab.write("guide.md", "".join(pieces))
    script = lab.write("by-hand/script.sh", lab.cli("script", "guide.md").stdout_bytes)
    command = ["timeout", "200", "bash", script]
    return subprocess.run(command, cwd=script.parent, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("server", "label"), [(SERVER, "bash"), (IN_PYTHON, "python")])
def test_a_guide_s_script_goes_on_past_a_server_in_the_foreground_and_ends_it(lab, port, server, label):
    blocks = fence("echo served > page.txt"), fence(server.format(port), label), fence(CLIENT.format(port))
    ran = by_hand(lab, *blocks)
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "served"), ran.stderr
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.1", port))


def test_a_guide_s_script_fails_if_such_a_server_crashes(lab, port):
    once = f"import socket; socket.create_server(('127.0.0.1', {port})).accept(); exit(3)"
    ran = by_hand(lab, fence(f'python3 -c "{once}"'), fence(f"cat </dev/tcp/127.0.0.1/{port}; sleep 3"))
    assert (ran.returncode, "A server has died" in ran.stderr) == (1, True), ran.stderr


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start()\nt.join()", "failed"),
        ("import os\nos.system('no-such-program')", "partial"),
        ("import subprocess\nfor _ in 'a':\n    subprocess.run(['false'])", "partial"),
        ("import subprocess\nsubprocess.run(['true'])\nr = subprocess.run(['false'])", "passed"),
        ("import unittest as u\nclass T(u.TestCase):\n    def test(self): pass\nu.main()", "passed"),
    ],
)
def test_what_goes_wrong_beside_a_python_block_is_no_pass(verify, code, status):
    assert verify(fence(code, "python"))["status"] == status


@pytest.mark.parametrize(
    "command", ["verify --junit a.md b.md", "bundle pack -o a.md b.md", "bundle run -o a.md b.md"]
)
def test_a_slip_in_the_arguments_overwrites_no_guide(lab, command):
    guide, _ = (lab.write(name, fence("true")) for name in ("a.md", "b.md"))
    ran = lab.cli(*command.split())
    assert (guide.read_text(), ran.exit_code, "would be overwritten" in ran.output) == (
        fence("true"),
        2,
        True,
    )


def test_junit_replaces_its_own_file(lab):
    lab.recipe("true")
    assert [lab.cli("verify", "--junit", "out").exit_code for _ in range(2)] == [0, 0]
