import getpass
import os
import socket

import pytest

from guidegen.evidence.scrub import Scrubber


def test_a_record_names_no_user_host_local_path_or_index(lab, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:word@mirror.example/simple")
    lab.recipe(
        'echo "$PWD $HOME/x $LAB"; echo "error: $(id -un)@$(uname -n) $PIP_INDEX_URL mirror.example"; false'
    )
    lab.verify()
    [record] = (path.read_text() for path in lab.root.glob("evidence/*.json"))
    assert "error: <user>@" in record
    for private in (
        str(lab.root),
        f"{getpass.getuser()}@",
        f"@{socket.gethostname()} ",
        "mirror.example",
        "word@",
    ):
        assert private not in record or private == "@localhost "


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ('File "/usr/lib/python3/x.py", line 1', 'File "<path>/x.py", line 1'),
        ("-I/usr/include --out=/tmp/me/a.bin", "-I<path>/include --out=<path>/a.bin"),
        ("Downloading https://files.example/a/b.whl (2 MB)", "Downloading <address> (2 MB)"),
        ("--device=cuda://GPU-0123abcd-0123-4567-89ab-0123456789ab", "--device=cuda://GPU-<id>"),
        ("cat >/tmp/me/a.bin", "cat ><path>/a.bin"),
        ("ConnectionPool(host='index.example', port=443)", "ConnectionPool(host='<host>', port=443)"),
        ("\x1b[31m 10%\r100%\x1b[0m\r\n", "100%\n"),
    ],
)
def test_what_is_local_is_hidden(text, scrubbed):
    assert Scrubber()(text) == scrubbed


@pytest.mark.parametrize(
    "text", ["GET /v1/health 200", "3/255 a/b/c", "http://127.0.0.1:80/x hip://0 /dev/kfd"]
)
def test_what_is_not_stays(text):
    assert Scrubber()(text) == text


@pytest.fixture
def named(monkeypatch):
    def scrubber(host, user="nobody"):
        monkeypatch.setattr(socket, "gethostname", lambda: host)
        monkeypatch.setenv("USER", user)
        monkeypatch.setenv("HOME", f"/{user}")
        return Scrubber(public="--target=gfx942")

    return scrubber


@pytest.mark.parametrize(
    "text",
    [
        "iree/vm/bytecode/module.c:12",
        "'vm.call' op in the vm",
        "func @vm",
        "src/runner/x.py: the runner ended",
    ],
)
def test_a_name_that_is_an_ordinary_word_stays_where_it_is_one(named, text):
    assert named("vm", "runner")(text) == text


@pytest.mark.parametrize(
    ("host", "text", "scrubbed"),
    [
        ("vm", "runner@vm:~$", "<user>@<host>:~$"),
        ("vm", "vm\nrunner\n", "<host>\n<user>\n"),
        ("vm", "Linux vm 6.1; hostname: vm; vm:8000", "Linux <host> 6.1; hostname: <host>; <host>:8000"),
        ("vm", "uid=7(runner) USER=runner", "uid=7(<user>) USER=<user>"),
        ("vm", "-rw-r--r-- 1 runner runner 5", "-rw-r--r-- 1 <user> 5"),
        ("gpu-17.lab", "logs/gpu-17.txt from gpu-17.lab", "logs/<host>.txt from <host>"),
        ("gfx942", "no gfx942 at me@gfx942", "no gfx942 at me@<host>"),
    ],
)
def test_a_name_is_hidden_where_it_means_the_host_or_user(named, host, text, scrubbed):
    assert named(host, "runner")(text) == scrubbed


def test_scrubbing_needs_no_home_user_or_current_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert Scrubber()("~ /usr/lib/x") == "~ <path>/x"
