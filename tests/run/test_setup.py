"""Set-up that a guide's readers don't see, with real pip."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

WHEEL = "pebble-1-py3-none-any.whl"


def wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("pebble.py", "print('skipped 3 times')")
        archive.writestr("pebble-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pebble\nVersion: 1\n")
        archive.writestr("pebble-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("pebble-1.dist-info/RECORD", "")
    return content.getvalue()


@pytest.fixture
def source():
    """The address of a wheel, and the requests for it."""
    requests, content = [], wheel()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Cache-Control", "max-age=86400")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{WHEEL}", requests
        server.shutdown()


def test_a_page_runs_after_its_install_page_with_no_edit_and_downloads_once(lab, source, monkeypatch):
    address, requests = source
    monkeypatch.delenv("PIP_NO_CACHE_DIR", raising=False)
    lab.write("docs/install.md", f"```sh\npip install --no-index --trusted-host 127.0.0.1 {address}\n```\n")
    lab.write("docs/use.md", "```console\n$ python -m pebble\nskipped 3 times\n$ echo $LAKE\ncalm\n```\n")
    assert lab.verify("docs/use.md")["status"] == "partial"

    marks = '["after docs/install.md", "setup export LAKE=calm"]'
    lab.write("guidegen.toml", f'[guides."docs/use.md"]\nmarks = {marks}\n')
    assert [lab.verify("docs/use.md")["statuses"] for _ in range(2)] == [["passed"] * 3] * 2
    assert requests == [f"/{WHEEL}"]
    assert "a set-up that readers don't see" in " ".join(lab.cli("status", "docs/use.md").stdout.split())

    lab.write("docs/install.md", "```sh\nfalse\n```\n")
    assert "stale" in lab.cli("status", "docs/use.md").stdout
    assert lab.verify("docs/use.md")["status"] == "failed"
