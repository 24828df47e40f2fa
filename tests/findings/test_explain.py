import gzip
import io
import json
import lzma
import random
import textwrap

import pytest
from click.testing import CliRunner

from guidegen.cli import main
from guidegen.findings import text
from guidegen.findings.explain import explain
from guidegen.findings.model import UNKNOWN

SHARED = (
    "m.mlir:{0}:1: error: 'func.func' op uses {0} bytes of shared memory; exceeded the limit of 64 bytes\n"
)
WRAPPER = (
    "m.mlir:5:1: error: failed to run translation of source executable to target executable for backend "
    '#hal.executable.target<"rocm", "rocm-hsaco-fb", {target = #iree_gpu.target<arch = "gfx1100">}>\n'
)
NOVEL = "m.mlir:7:1: error: 'foo.bar' op has a problem that nobody has met before\n"
CRASH = (
    "Please report issues to https://github.com/iree-org/iree/issues and include the crash backtrace.\n"
    "Stack dump:\n0.\tProgram arguments: iree-compile m.mlir\nSegmentation fault (core dumped)\n"
)


def traceback(exception, code="run()"):
    return f'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    {code}\n{exception}\n'


def test_a_cause_replaces_its_wrapper_and_takes_its_target(findings):
    dump = 'm.mlir:9:1: note: see current operation:\n"func.func"() <{sym_name = "f$async_dispatch_3_x"}>\n'
    [finding] = findings(WRAPPER + SHARED.format(9) + dump + "  %1 = foo.bar %0\n" * 500 + WRAPPER)
    assert (finding.kind, finding.line) == ("shared-memory-exceeded", 2)
    assert finding.details == {
        "location": "m.mlir:9:1",
        "operation": "func.func",
        "dispatch": "f$async_dispatch_3_x",
        "target": "gfx1100",
    }


def test_a_wrapper_alone_says_that_the_cause_is_missing_and_how_to_get_it(findings):
    [finding] = findings(WRAPPER)
    assert "holds no cause" in finding.meaning
    assert "--iree-hal-dump-executable-sources-to" in finding.advice


def test_a_wrapper_is_not_replaced_by_what_it_led_to(kinds):
    later = traceback("FileNotFoundError: [Errno 2] No such file or directory: 'm.vmfb'")
    assert kinds(WRAPPER + later) == ["translation-failed", "missing-file"]


def test_repeats_fold_into_one_finding_with_a_count(findings):
    [finding] = findings("".join(SHARED.format(n) + WRAPPER for n in range(700)))
    assert finding.count == 700
    [finding] = findings("".join(f"m.mlir:{n}:1: error: region {n} of /a/{n}/b is odd\n" for n in range(300)))
    assert (finding.kind, finding.count) == (UNKNOWN, 300)


def test_a_sanitizers_lines_are_not_joined_when_a_frame_happens_to_be_as_long(findings):
    error = "==41==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000010 (pc 0x55d0 T0)"
    frame = "    #0 0x55d0 in copy /src/".ljust(len(error), "a")
    [finding] = findings(f"{error}\n==41==The signal is caused by a WRITE memory access.\n{frame}\n")
    assert finding.message == error


def test_jsons_complaint_is_known_without_its_exception(kinds):
    assert kinds("Reading the reply\nExpecting value: line 1 column 1 (char 0)\n") == ["not-json"]


def test_identical_lines_of_a_terminals_width_are_each_counted(findings):
    [finding] = findings(("no parameter found in index with key 'w'".ljust(80, "!") + "\n") * 30)
    assert finding.count == 30


@pytest.mark.parametrize("line", ["Killed", "bash: hf: command not found", "x.py: error: odd", "Stack dump:"])
def test_a_line_that_is_as_long_as_a_terminals_by_chance_hides_nothing(kinds, line):
    assert kinds("INFO: all is well".ljust(80, "!") + "\n" + line) == kinds(line) != []


@pytest.mark.parametrize("indent", ["", "    "])
def test_an_error_is_whole_again_at_whichever_space_it_was_broken(findings, indent):
    words = SHARED.format(9).split()
    for at in range(2, len(words)):
        [finding] = findings(f"{' '.join(words[:at])}\n{indent}{' '.join(words[at:])}\n")
        assert finding.kind == "shared-memory-exceeded"
        assert "bytes of shared memory; exceeded the limit" in finding.message


def test_two_causes_stay_two_findings(findings):
    legalize = "m.mlir:1:1: error: failed to legalize operation 'torch.aten.conv{}d'\n".format
    found = findings(legalize(2) + SHARED.format(9) + legalize(3) + legalize(2))
    assert [(f.details["operation"], f.count) for f in found] == [
        ("torch.aten.conv2d", 2),
        ("func.func", 1),
        ("torch.aten.conv3d", 1),
    ]


def test_many_causes_of_one_kind_are_a_few_findings_that_tell_of_the_rest(findings):
    found = findings("".join(f"ModuleNotFoundError: No module named 'm{n}'\n" for n in range(100)))
    assert len(found) == 5
    assert found[-1].details["more"] == "95 of this kind"


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (SHARED.format(9), "shared-memory-exceeded"),
        (NOVEL, UNKNOWN),
        (WRAPPER, "translation-failed"),
        ("LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.mfma\n", UNKNOWN),
        ("LLVM ERROR: out of memory\n", "out-of-memory"),
    ],
)
def test_an_error_before_a_crash_outranks_it(kinds, error, kind):
    assert kinds(error + CRASH) == [kind, "compiler-crash"]


def test_a_compilers_failed_assertion_is_what_its_crash_quotes(findings):
    assertion = "iree-compile: llvm/ADT/SmallVector.h:292: T &at(size_t): Assertion `idx < size()' failed.\n"
    [finding] = findings(assertion + CRASH)
    assert (finding.kind, finding.message) == ("compiler-crash", assertion.strip())


@pytest.mark.parametrize(
    ("log", "telling"),
    [
        ("failed to translate executables\n" + WRAPPER + NOVEL + WRAPPER, "nobody has met"),
        (NOVEL + "failed to translate executables\n", "nobody has met"),
        ("error: <unknown>:0:0: in function f void (): odd call\n" + WRAPPER, "odd call"),
        ("[error] [s.py:1] request failed\n" + traceback("ZeroDivisionError: by zero"), "by zero"),
        (traceback("pkg.errors.Unsupported: no such thing"), "no such thing"),
        (traceback("AssertionError", "assert size == 1\n           ^^^^^^^^^"), "assert size == 1"),
        (traceback("ValueError: odd") + "Application startup failed. Exiting.\n", "ValueError: odd"),
        (traceback("KeyError: 'x'", 'raise OSError("No space left on device")'), "KeyError"),
        ("EXEC @f\nhal/queue.c:12: UNIMPLEMENTED; not yet; while calling import\n", "not yet"),
        ("loading\n[2026-03-02 10:15:00.123] [error] [s.py:9] the flux went sideways\n", "sideways"),
        (textwrap.indent(traceback("KeyError: 'k'"), "ERROR 03-02 10:15 [w.py:7] "), "KeyError: 'k'"),
        ("LINK : fatal error LNK1104: cannot open file 'a.lib'\n", "LNK1104"),
        ("fatal: not a git repository\nmake: *** [Makefile:2: all] Error 128\n", "not a git"),
        ('loc("' + "x" * 1_000_000 + '"): error: odd thing ' + "y" * 1_000_000, "odd thing"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_that_no_rule_knows_gives_its_most_telling_line(findings, log, telling):
    [finding] = findings(log)
    assert finding.kind == UNKNOWN
    assert telling in finding.message
    assert len(finding.message) < 700


@pytest.mark.parametrize("inner", [SHARED.format(9), NOVEL, WRAPPER])
@pytest.mark.parametrize(
    "exception",
    ["RuntimeError: compilation failed:", "tools.IreeCompileException: Error invoking iree-compile"],
)
def test_a_compilers_error_outranks_the_exception_that_carries_it(findings, exception, inner):
    [finding] = findings(traceback(exception) + "Error code: 1\nDiagnostics:\n" + inner)
    assert finding.message == inner.strip()


def test_a_cause_is_found_in_output_that_was_printed_as_one_string(kinds):
    assert kinds(f"RuntimeError: {(WRAPPER + SHARED.format(9)).encode()!r}") == ["shared-memory-exceeded"]


def test_a_cause_is_found_in_the_middle_of_a_long_line(findings):
    [finding] = findings("x" * 900_000 + " " + SHARED.format(9).strip() + " " + "y" * 900_000)
    assert "uses 9 bytes" in finding.message
    assert len(finding.message) < 700


@pytest.mark.parametrize(
    "log",
    [
        "",
        "m.mlir:1:1: warning: failed to legalize operation 'a.b', using a slow path",
        "m.mlir:1:1: remark: error: none",
        "a.py:3: UserWarning: Failed to initialize NumPy: No module named 'numpy'",
        "[2026-03-02 10:15:00.123] [info] [g.py:1] got 'what does hipErrorOutOfMemory mean?'",
        "INFO: prompt: 'why does m.c:1:2: error: expected x happen?'",
        '{"responses": [{"prompt": "Fix ValueError: x", "text": "error: address already in use"}]}',
        "Prompt: I get a Segmentation fault (core dumped), why?",
        "data: An error: No space left on device means that the disk is full.",
        "Saved /data/error/ERROR_report/error.log\nerrors: 0\nerror: 0.0004\nmax error: 1e-3\n0 failed",
        '  cf.assert %0, "error: out of memory"\n  // expected-error @+1 {{failed to legalize operation}}',
        '  %3 = util.status.check_ok %2, "HAL device `a` not found or unavailable"',
        '+ grep "command not found" log\n$ echo "ERROR: no"',
        "Collecting exceptiongroup\nSuccessfully installed pytest-error-for-skips-2.0.2",
        "WARNING: Retrying (Retry(total=0, read=None)) after 'Read timed out.'\nSuccessfully installed a-1",
        "'(ReadTimeoutError(\"Read timed out.\"))' thrown while requesting HEAD\nRetrying in 1s [Retry 1/5].",
        "Failed to load the fast tokenizer, falling back to the slow one",
        "/opt/amdgpu/share/libdrm/amdgpu.ids: No such file or directory",
        "The ERROR level is high\nERROR 0",
        "device state: unknown; kind: internal; ready",
        "tests/test_a.py::test_hipErrorOutOfMemory PASSED",
        traceback("KeyboardInterrupt"),
        "2026-03-02T10:15:00.1234567Z ##[warning]Failed to restore the cache",
        "curl: (7) Failed to connect to localhost port 8000 after 0 ms: Connection refused\n"
        "Warning: Problem : connection refused. Will retry in 1 seconds. 9 retries left.",
    ],
)
def test_a_healthy_log_gives_nothing(findings, log):
    assert findings(log) == []


def test_a_download_that_fails_on_the_network_is_told_from_a_wrong_name(kinds):
    missing = "ERROR: No matching distribution found for shortfin==3.8.0\n"
    retry = "WARNING: Retrying (Retry(total={}, read=None)) after connection broken by 'Timeout'\n".format
    assert kinds(retry(1) + retry(0) + missing) == ["network-failure"]
    assert kinds(retry(4) + missing) == ["package-not-found"]
    assert kinds("urllib.error.URLError: <urlopen error [Errno -2] Name or service not known>") == [
        "network-failure"
    ]
    assert kinds("urllib.error.HTTPError: HTTP Error 404: Not Found") == ["download-not-found"]


def test_the_stage_decides_whose_connection_was_refused(kinds):
    refused = "curl: (7) Failed to connect to 127.0.0.1 port 8000: Connection refused"
    assert kinds(refused) == kinds(refused, "run") == ["server-unreachable"]
    assert kinds(refused, "download") == ["network-failure"]


def test_without_rules_an_error_is_still_found():
    [finding] = explain(io.BytesIO(NOVEL.encode()), ())
    assert (finding.kind, finding.details) == (UNKNOWN, {"location": "m.mlir:7:1"})


def test_where_a_read_ends_changes_nothing(findings, monkeypatch):
    log = ("ok\n" * 70 + SHARED.format(9) + traceback("KeyError: 'é'")) * 3
    data = log.replace("\n", "\r\n").encode("utf-16")
    expected = findings(data)
    assert [(f.count, f.line) for f in expected] == [(3, 71), (3, 75)]
    for size in (1, 7, 64, 501):
        monkeypatch.setattr(text, "CHUNK", size)
        assert findings(data) == expected


def test_a_damaged_log_gives_printable_findings_and_no_exception(findings, rules):
    chance = random.Random(4)
    pieces = [rule.example.encode() for rule in rules] + [traceback("E: x").encode(), CRASH.encode()]
    pieces += [b"\n", b"\r", b"\x1b[", b"\x1b]0;", b"\0", b"\xff\xfe", b" " * 80, b":", "İ\u2028".encode()]
    for _ in range(250):
        parts = (chance.choice(pieces) for _ in range(chance.randrange(12)))
        log = bytearray(b"".join(part[chance.randrange(3) :] + chance.choice([b"", b"\n"]) for part in parts))
        for _ in range(chance.randrange(6) if log else 0):
            log[chance.randrange(len(log))] = chance.choice([10, chance.randrange(256)])
        for finding in findings(bytes(log)):
            assert finding.message and finding.count > 0
            assert not set(finding.message) & set("\x1b\0\r\n")
            finding.model_dump_json()


def test_the_command_reads_standard_input_outside_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["explain", "-", "--json"], input=SHARED.format(9))
    assert result.exit_code == 1
    [finding] = json.loads(result.stdout)["findings"]
    assert (finding["kind"], finding["count"]) == ("shared-memory-exceeded", 1)
    assert "guidegen doctor" in finding["advice"]


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_a_compressed_log_is_refused_and_not_called_healthy(compress):
    result = CliRunner().invoke(main, ["explain", "-"], input=compress(SHARED.format(9).encode()))
    assert result.exit_code == 2
    assert "compressed" in result.stderr


def test_the_command_exits_0_for_a_healthy_log_and_2_for_none(tmp_path):
    assert CliRunner().invoke(main, ["explain", "-"], input="all is well\n").exit_code == 0
    for path in (tmp_path / "absent.log", tmp_path):
        result = CliRunner().invoke(main, ["explain", str(path)])
        assert result.exit_code == 2
        assert path.name in result.stderr
