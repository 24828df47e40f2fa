"""The scripts that question a Llama server reject what is wrong."""

import json
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "recipes/shared/llama"


class Repeater(BaseHTTPRequestHandler):
    """Replies in shortfin's form, with the prompt once for each token asked for."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["text"] * request["sampling_params"]["max_completion_tokens"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"responses": [{"responses": [{"text": text}]}]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def compare(tmp_path, monkeypatch):
    def compare(answers):
        reference = tmp_path / "reference.json"
        reference.write_text(json.dumps([{"prompt": p, "tokens": 2, "text": t} for p, t in answers.items()]))
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(sys, "argv", ["compare.py", str(reference), address])
        runpy.run_path(str(SCRIPTS / "compare.py"), run_name="__main__")

    with HTTPServer(("127.0.0.1", 0), Repeater) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield compare
        server.shutdown()


def test_equal_answers_pass(compare, capsys):
    compare({"a": "aa", "é\n": "é\né\n"})
    assert "2 of 2 answers equal the reference" in capsys.readouterr().out


@pytest.mark.parametrize("expected", ["b", "bbb", "bb ", "bB", ""])
def test_any_difference_in_any_answer_fails(compare, capsys, expected):
    with pytest.raises(SystemExit, match="1"):
        compare({"a": "aa", "b": expected, "c": "cc"})
    output = capsys.readouterr().out
    assert f"wrong answer to 'b': expected {expected!r}, served 'bb'" in output
    assert "2 of 3 answers" in output


def test_an_empty_reference_fails(compare):
    with pytest.raises(SystemExit, match="1"):
        compare({})


def test_a_long_prompt_is_named_by_its_length(compare, capsys):
    with pytest.raises(SystemExit, match="1"):
        compare({"a " * 1001: "b"})
    assert "wrong answer to a prompt of 1001 words: expected 'b'" in capsys.readouterr().out
