import io
import random

import pytest

from guidegen.doctor.environment import MOST_BYTES, read_freeze
from guidegen.doctor.packages import examine
from guidegen.doctor.stack import stack_for
from guidegen.errors import BadInput
from guidegen.project import shipped_recipes

STACK = stack_for(shipped_recipes() / "shared")
FREEZE = "iree-base-compiler==3.0.0\ntorch==2.3.0+cpu\n"
FORMS = {
    "freeze": FREEZE,
    "other spellings": "IREE_Base.Compiler == 3.0.0  # old\n\ntorch[opt]===2.3.0+cpu ; python_version > '3'",
    "powershell": FREEZE.replace("\n", "\r\n").encode("utf-16"),
    "byte order mark": FREEZE.encode("utf-8-sig"),
    "list": "Package            Version   Editable project location\n------------------ --------- ----\n"
    "iree-base-compiler 3.0.0     /home/a b/src\ntorch              2.3.0+cpu\n"
    "\n[notice] A new pip: 23.2 -> 26.1",
    "json": '[{"name": "iree-base-compiler", "version": "3.0.0"}, {"name": "torch", "version": "2.3.0+cpu"}]',
    "show": "Name: iree-base-compiler\nVersion: 3.0.0\nSummary: x\n---\nName: torch\nVersion: 2.3.0+cpu\n",
    "conda list": "# Name  Version  Build  Channel\niree-base-compiler  3.0.0  pypi_0  pypi\n"
    "torch  2.3.0+cpu  pypi_0  pypi\n",
    "conda json": '[\n {\n  "dist_name": "a-1.0",\n  "name": "iree-base-compiler",\n  "platform": "pypi",\n'
    '  "version": "3.0.0"\n },\n {"version": "2.3.0+cpu", "channel": "pypi", "name": "torch"}\n]',
    "conda export as json": '{"dependencies": [\n "torch=2.3.0+cpu=pypi_0",\n {"pip": [\n'
    '  "iree-base-compiler==3.0.0"\n]}]}',
    "conda export": "dependencies:\n  - torch=2.3.0+cpu=pypi_0\n  - pip:\n    - iree-base-compiler==3.0.0\n",
    "wheels": "iree-base-compiler @ file:///w/iree_base_compiler-3.0.0-cp311-cp311-linux_x86_64.whl#sha256=ab\n"
    "torch @ https://example.org/torch-2.3.0%2Bcpu-cp311-cp311-linux_x86_64.whl\n",
    "editable": "# Editable install with no version control (iree-base-compiler==3.0.0)\n-e /s\n"
    "torch==2.3.0+cpu",
    "table": "| Package | Version |\n| --- | --- |\n| iree-base-compiler | 3.0.0 |\n| torch | 2.3.0+cpu |\n",
    "bug report": f"### Versions\ntorch 2.5 fails too.\n```\n$ pip freeze\n{FREEZE}```\n",
    "ci": "".join(f"2026-03-02T10:15:00.1234567Z \x1b[1m{line}\x1b[0m\n" for line in FREEZE.split()),
}


def read(data):
    return read_freeze(io.BytesIO(data if isinstance(data, bytes) else data.encode()), "f.txt", STACK.watched)


@pytest.mark.parametrize("form", FORMS)
def test_a_list_is_read_as_people_paste_it(form):
    assert read(FORMS[form]).versions == {"iree-base-compiler": "3.0.0", "torch": "2.3.0+cpu"}


def test_a_checkout_is_there_with_no_version():
    freeze = "-e git+https://example.org/a.git@1f#egg=sharktank&subdirectory=s\ntorch @ file:///build/torch"
    assert read(freeze).versions == {"sharktank": "", "torch": ""}


def test_a_list_that_went_through_grep_is_known_to_be_partial():
    assert read("$ pip freeze | grep -E 'iree|shark'\n" + FREEZE).is_filtered
    assert not read(FREEZE).is_filtered


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        ("", "f.txt:1:1: no package is listed"),
        ("Dear all,\nit does not work.\n", "f.txt:1:1: no package is listed"),
        (FREEZE + "torch==2.5.1\n", "f.txt:3:1: torch is 2.5.1 here, but 2.3.0+cpu on line 2"),
        (FREEZE + "sharktank>=3.1\n", "f.txt:3:1: '>=3.1' is no exact version of sharktank"),
        ("shortfin==3.x\n", "f.txt:1:1: '3.x' is no exact version"),
        ("a" * (MOST_BYTES + 1), "f.txt:1:1: larger than the limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_is_no_list_of_one_environment_is_refused(data, fault):
    with pytest.raises(BadInput) as raised:
        read(data)
    assert str(raised.value).startswith(fault)


def test_a_damaged_list_is_judged_or_refused_and_nothing_else():
    chance = random.Random(7)
    pieces = [form if isinstance(form, bytes) else form.encode() for form in FORMS.values()]
    versions = ("3.8.0", "1!3", "3.9.0rc99999999", "3.1.dev0", "3." + "9" * 1500, "3.4.0rc20250501+a")
    pieces += [f"{name}=={version}\n".encode() for name in sorted(STACK.own) for version in versions]
    outcomes = set()
    for _ in range(600):
        data = bytearray(b"".join(chance.choices(pieces, k=chance.randint(1, 4))))
        for _ in range(chance.randrange(3)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            outcomes |= {finding.kind for finding in examine(read(bytes(data)), STACK, None).findings}
        except BadInput:
            outcomes.add("refused")
    assert {"refused", "version-skew", "nightly-mix", "old-package-name"} <= outcomes
