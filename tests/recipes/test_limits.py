"""limits.py against a small HTTP server that keeps shortfin's accounts, or gets them wrong."""

import json
import math
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "recipes/shared/llama/limits.py"
CONFIG = {
    "max_seq_len": 131072,
    "decode_batch_sizes": [4],
    "paged_kv_cache": {"block_seq_stride": 32, "device_block_count": 64},
}


class Accountant(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
        pages = [
            math.ceil(len(prompt.split()) / 32) for prompt in ([text] if isinstance(text, str) else text)
        ]
        self.server.asked.append(pages)
        state = self.server.state
        if sum(pages) + len(pages) > state["pages"]:
            status, body = 503, {"code": state["too_long"]}
        elif len(pages) > state["slots"]:
            status, body = 503, {"code": "QUEUE_FULL"}
        else:
            answers = [{"text": "!"}] * len(pages) if sum(pages) <= state["free"] else []
            status, body = 200, {"responses": [{"responses": answers}]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def drive(tmp_path, monkeypatch):
    def drive(**wrong):
        server.state = {"pages": 64, "free": 60, "slots": 4, "too_long": "KVCACHE_PAGES_FULL", **wrong}
        server.asked = []
        (tmp_path / "config.json").write_text(json.dumps(CONFIG))
        arguments = [str(tmp_path / "config.json"), f"http://127.0.0.1:{server.server_port}"]
        monkeypatch.setattr(
            sys, "argv", ["limits.py", *arguments, "--refusals", "QUEUE_FULL", "KVCACHE_PAGES_FULL"]
        )
        monkeypatch.setattr("time.sleep", lambda _: None)
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return server.asked

    with ThreadingHTTPServer(("127.0.0.1", 0), Accountant) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield drive
        server.shutdown()


def test_it_sends_the_longest_prompt_a_full_batch_and_one_too_many_of_each(drive, capsys):
    assert drive() == [[56], [53, 1, 1, 1], [64], [1] * 5, [1]]
    assert "The server holds at its limits" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"free": 50}, "the longest prompt, of 56 pages got 0 of 1 answers"),
        ({"slots": 3}, "a full batch of 4 got 0 of 4 answers"),
        ({"slots": 5}, "should get 503 QUEUE_FULL, and got 200"),
        ({"pages": 65}, "should get 503 KVCACHE_PAGES_FULL, and got 200"),
        ({"too_long": "QUEUE_FULL"}, "should get 503 KVCACHE_PAGES_FULL, and got 503"),
    ],
)
def test_a_missing_answer_or_a_wrong_refusal_fails(drive, wrong, said):
    with pytest.raises(SystemExit, match=said):
        drive(**wrong)
