import resource
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guidegen.shell.output import Log, Output
from guidegen.shell.secrets import Credentials, Redactor
from guidegen.shell.terminal import on_screen

SCREENS = {
    "\x1b[1;31merror:\x1b[m\x1b[K no\x1b(B": "error: no",
    "\x1b]8;;file://x\x1b\\link\x1b]8;;\a\x1b[?25l": "link",
    "one\r\ntwo\r\r\nthree\r": "one\ntwo\nthree",
    "12345\rab\n": "ab345\n",
    "12345\r\x1b[Kab\n": "ab\n",
    "12345\x1b[2K\x1b[1Gab": "ab",
    "OK\b\bNO": "NO",
    "██ 5%\r▏": "▏█ 5%",
    "a\nb: 1\nc: 1\n\x1b[2Ab: 2\n\x1b[2Kc\n": "a\nb: 2\nc\n",
    "a\nb\nc\x1b[2F\x1b[Jd\n": "d\n",
    "\x1b[9Aa\x1b[2Cb": "a  b",
}


@pytest.mark.parametrize(("printed", "seen"), SCREENS.items())
def test_text_is_as_a_terminal_shows_it(printed, seen):
    assert on_screen(printed) == seen


@given(
    st.lists(st.sampled_from([*SCREENS, "é line\n" * 1200]), max_size=4).map("".join),
    st.sampled_from([1, 2, 3, 7, 4099]),
)
def test_output_is_the_same_however_it_is_cut_into_reads(tmp_path_factory, printed, size):
    with closing(Log(tmp_path_factory.getbasetemp() / "cut.log", Credentials())) as log:
        output, data = Output(log, Redactor(None)), printed.encode()
        for start in range(0, len(data), size):
            output.write(data[start : start + size])
        output.write(b"", flush=True)
        assert b"".join(output.chunks()).decode() == on_screen(printed)


@pytest.fixture
def small_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ("seq 500000; echo the end; false", "| the end"),
        ({"run": "seq 99999; echo bad; seq 500000", "expect": {"not_contains": "bad"}}, "log-lost"),
    ],
)
def test_a_step_whose_log_does_not_fit_is_still_recorded_as_failed(lab, small_disk, step, told):
    lab.recipe(step)
    with lab.start("verify", preexec_fn=small_disk, stdout=-1, text=True) as verify:
        assert told in verify.communicate()[0]
    assert lab.results("status")[0]["status"] == "failed"
