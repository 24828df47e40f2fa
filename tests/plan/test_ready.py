"""A pattern under `ready.log` is Python's, and the page's grep must read it the same way in any locale."""

import os
import re
import subprocess

import pytest

from guidegen.plan.ready import LOG_VARIABLE, ready_test
from guidegen.recipe.checks import Ready

CASES = [
    (r"up \u2713", "up ✓", "up u2713"),
    (r"\U0001F680 up", "🚀 up", "up"),
    (r"up \N{CHECK MARK}$", "up ✓", "up x"),
    (r"caf\xe9", "café", "cafe"),
    (r"caf\351", "café", "cafe"),
    (r"^[\u2713\u2714]{2} up", "✓✔ up", "✓ up"),
    (r"^[✓]$", "✓", "✔"),
    (r"\\u2713", r"\u2713", "✓"),
    (r"^up . now", "up ✓ now", "up now"),
    (r"^\w+ up", "prêt up", "✓ up"),
    (r"(?a)^\w+ up", "pret up", "prêt up"),
    (r"(?iu)PRÊT", "prêt", "pret"),
    (r"^up!{,2}$", "up!", "up!!!"),
    (r"up[{,2}]$", "up,", "up0"),
    (r"a\vb", "a\vb", "a\fb"),
    (r"up[:=:]", "up=", "up"),
    (r"up\n", "up", "upper"),
    ("up\n", "up", "upper"),
    (r"(?P<port>\d+) and (?P=port)", "80 and 80", "80 and 90"),
    (r"it's up", "it's up", "its up"),
]


@pytest.mark.parametrize(("pattern", "ready", "not_ready"), CASES)
def test_grep_finds_what_python_finds(tmp_path, pattern, ready, not_ready):
    log = tmp_path / "log"
    environment = os.environ | {LOG_VARIABLE: str(log), "LC_ALL": "C"}
    for line, status in ((ready, 0), (not_ready, 1)):
        assert bool(re.search(pattern, f"{line}\n")) == (line == ready)
        log.write_bytes(b"not UTF-8: \xff\n" + f"{line}\n".encode())
        ran = subprocess.run(["bash", "-c", ready_test(Ready(log=pattern))], env=environment, check=False)
        assert ran.returncode == status


def test_a_plain_pattern_is_shown_as_it_was_written():
    assert ready_test(Ready(log=r"Serving .* port \d+")).startswith(r"grep -aqP -- 'Serving .* port \d+' ")
