import io
import re

import pytest

from guidegen.errors import BadInput
from guidegen.findings.explain import explain
from guidegen.findings.rules import Phrase, load_rules, rules_for

RULE = """\
  - kind: jam
    title: Paper jam
    match: "tray {tray} is jammed"
    example: tray 2 is jammed
    meaning: Paper is stuck.
    advice: Pull it out.
"""


def project_with(folder, rules):
    (folder / "rules").mkdir()
    (folder / "rules" / "printer.yml").write_text("format: 1\nrules:\n" + rules)
    return folder


def test_each_shipped_example_gives_its_own_kind(rules, kinds):
    assert len(rules) > 50
    for rule in rules:
        assert kinds(rule.example) == ([] if rule.role == "harmless" else [rule.kind])


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("shared-memory-exceeded", "m:3:1: error: 'func.func' op exceeded GPU memory limit of 166912 bytes"),
        ("shared-memory-exceeded", "requested shared memory size of 9 bytes larger than allowed size of 8"),
        ("shared-memory-exceeded", "exports[0] requires 9B of shared memory and exceeds the device maximum"),
        ("runtime-version-mismatch", "executable does not support this version of the runtime (00000005)"),
        ("device-mismatch", "HAL device `__device_0` does not support any variant of executable `m`"),
        ("hip-no-binary", "RuntimeError: HIP error: no kernel image is available for execution"),
        ("hip-no-binary", "RuntimeError: HIP error: invalid device function"),
        ("out-of-memory", "OSError: [WinError 1455] The paging file is too small for this operation"),
        ("port-in-use", "OSError: [Errno 98] Address in use"),
        ("port-in-use", "ERROR:    [Errno 10048] error while attempting to bind on address: normalerweise"),
        ("port-in-use", "docker: Bind for 0.0.0.0:8000 failed: port is already allocated."),
        ("gated-repo", "HfHubHTTPError: 403 Forbidden: Please enable access to public gated repositories"),
        ("pip-conflict", "a 1.0 requires b==2, but you'll have b 1.0 which is incompatible."),
        ("pip-conflict", "ERROR: a 1.0 has requirement b==2, but you'll have b 1.0 which is incompatible."),
        ("pip-conflict", "error: resolution-too-deep"),
        ("pip-conflict", "pkg_resources.ContextualVersionConflict: (b 2.0, Requirement.parse('b<2'))"),
        ("missing-module", "importlib.metadata.PackageNotFoundError: No package metadata was found for b"),
        ("missing-library", "ImportError: dlopen(a.so, 0x0002): Library not loaded: @rpath/libb.dylib"),
        ("compiler-crash", "Exception Code: 0xC0000005"),
        ("compiler-crash", "zsh: segmentation fault  iree-compile m.mlir -o m.vmfb"),
        ("compiler-crash", "CompilerToolError: Error invoking IREE compiler tool x\nError code: -11"),
        ("compiler-crash", "CompilerToolError: Error invoking IREE compiler tool x\nError code: 3221225477"),
        ("unsupported-python", "AttributeError: module 'sys' has no attribute 'get_int_max_str_digits'"),
        ("command-not-found", "fish: Unknown command: iree-compile"),
    ],
)
def test_other_versions_and_platforms_word_the_same_kind(kinds, kind, line):
    assert kinds(line) == [kind]


@pytest.mark.parametrize(
    ("kind", "error", "why"),
    [
        ("hip-call-refused", "InvalidValue", None),
        ("hip-call-refused", "InvalidValue", "k.kd can't be launched as 2 x 4 x 250880 blocks of 64 x 1 x 1"),
        ("hip-call-refused", "LaunchFailure", "k.kd can't be launched as 1 x 1 x 1 blocks of 512 x 1 x 1"),
        ("hip-call-refused", "InvalidValue", "8 bytes at offset 9 are outside an allocation of 10"),
        ("shared-memory-exceeded", "IllegalState", "k.kd takes 9 bytes of shared memory, and a block has 8"),
        ("shared-memory-exceeded", "InvalidValue", "k.kd takes 9 bytes of shared memory, and a block has 8"),
        ("hip-no-binary", "NotFound", "the code object has no kernel k"),
    ],
)
def test_what_hip_or_its_mock_refuses_has_one_cause(kinds, kind, error, why):
    mock = f"mock GPU: hipError{error}: {why}\n" if why else ""
    iree = f"RuntimeError: hip/stream_command_buffer.c:558: INTERNAL; HIP driver error 'hipError{error}' (1)"
    assert kinds(mock + iree) == [kind]


def test_each_shipped_phrase_can_match(rules):
    for rule in rules:
        for text in rule.match + rule.hints:
            line = re.sub(r"\*|\{\w+\}", "1", text.removeprefix("^").removesuffix("$"))
            assert Phrase(text).pattern.search(line), text


def test_a_project_with_rules_uses_its_own_alone(tmp_path):
    rules = rules_for(project_with(tmp_path, RULE))
    [finding] = explain(io.BytesIO(b"Tray B is\njammed\n"), rules)
    assert ([rule.kind for rule in rules], finding.details) == (["jam"], {"tray": "B"})


def test_a_project_without_rules_uses_the_shipped_ones(tmp_path, rules):
    assert load_rules(tmp_path) == ()
    assert rules_for(tmp_path) == rules


@pytest.mark.parametrize(
    ("rules", "fault"),
    [
        (RULE + RULE, ":9:11: there is already a rule of the kind 'jam'"),
        (RULE + "    because_of: jams\n", ":9:17: no rule has the kind 'jams'; did you mean 'jam'?"),
        (RULE + "    details: {tray: '('}\n", ":9:21: this is no regular expression"),
        (RULE + "    details: {tray: 'x'}\n", ":9:21: put exactly one group"),
        (RULE.replace("tray {tray} is jammed", "a*b"), ":5:12: 'a*b' would match almost any log"),
        (RULE.replace("tray {tray}", "*"), ":5:12: '* is jammed' begins with a gap"),
        (RULE.replace("is jammed", "{tray}", 1), ":5:12: 'tray {tray} {tray}' uses one {name} twice"),
        (RULE.replace("advice", "advise"), "did you mean 'advice'?"),
    ],
)
def test_a_faulty_rule_is_placed(tmp_path, rules, fault):
    with pytest.raises(BadInput) as raised:
        load_rules(project_with(tmp_path, rules))
    assert fault in str(raised.value)
