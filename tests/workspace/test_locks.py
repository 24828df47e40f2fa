"""Locks, and the install of a second version, with real pip and small wheels."""

import json
import sys
import zipfile

import pytest

INSTALL = {
    "stage": "install",
    "lock": "locks/{{ release }}.txt",
    "run": "python3 -m venv --without-pip .venv\n"
    f"{sys.executable} -m pip --python .venv install -c constraints.txt {{{{ pins | join(' ') }}}}",
    "outputs": [".venv"],
}
USE = "source .venv/bin/activate; python -c 'import tool, base; print(tool.V, base.V)'; base-program"


def wheel(lab, name, version, *requires):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        f"{name}/__init__.py": f"import sys\nV = '{version}'\ndef main(): print('in', sys.prefix)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name}-program = {name}:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(lab.write(f"wheels/{name}-{version}-py3-none-any.whl", ""), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)


@pytest.fixture
def released(lab, monkeypatch):
    for name, value in {
        "CONFIG_FILE": "/dev/null",
        "NO_INDEX": "1",
        "FIND_LINKS": lab.root / "wheels",
    }.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    wheel(lab, "tool", "1.0", "base")
    wheel(lab, "tool", "2.0", "base")
    wheel(lab, "tool", "3.0")
    wheel(lab, "base", "1.0+cpu")
    lab.recipe(INSTALL, USE, options={"release": {"values": {"1": {"pins": {"tool": "1.0"}}}}})
    return lab


def newest(lab, result):
    return json.loads((lab.root / f"evidence/{result['record']}.json").read_bytes())


def test_a_lock_holds_every_version_and_the_install_keeps_to_it(released):
    assert released.cli("lock", "--release", "1").exit_code == 0
    assert (released.root / "recipes/locks/1.txt").read_text() == "base==1.0\ntool==1.0\n"
    assert not (released.root / "evidence").exists()
    wheel(released, "base", "2.0")
    assert newest(released, released.verify())["versions"] == {"base": "1.0+cpu", "tool": "1.0"}
    assert "base: 1.0 -> 2.0" in released.cli("lock", "--release", "1").stdout
    assert released.results("status")[0]["status"] == "stale"


def test_a_second_version_links_the_rest_and_ends_as_from_nothing(released):
    released.write("recipes/locks/1.txt", "base==1.0\ntool==1.0\n")
    released.verify()
    result = released.verify("--pin", "tool==2.0")
    record, folder = newest(released, result), released.root / result["log"].removesuffix("run.log")
    assert (result["status"], record["versions"]) == ("passed", {"base": "1.0+cpu", "tool": "2.0"})
    assert (folder / "plan/constraints.txt").read_text() == "base==1.0\ntool==2.0\n"
    [site] = folder.glob("plan/.venv/lib/*/site-packages")
    assert [(site / name).is_symlink() for name in ("base", "tool")] == [True, False]
    assert f"in {folder}/plan/.venv" in (folder / "run.log").read_text()
    assert released.verify()["statuses"] == ["reused", "passed"]
    # From nothing, version 3 brings no base, and so the import fails.
    result = released.verify("--pin", "tool==3.0")
    assert (result["status"], newest(released, result)["versions"]) == ("failed", {"tool": "3.0"})


def test_no_lock_is_written_for_a_recipe_that_names_none_or_an_install_that_fails(lab):
    options = {"release": {"values": {"1": {}}}}
    lab.recipe("true", options=options)
    assert "has a 'lock'" in lab.cli("lock", "--release", "1").stderr
    lab.recipe({"run": "false", "lock": "lock.txt"}, options=options)
    assert lab.cli("lock", "--release", "1").exit_code == 1
    assert not (lab.root / "recipes/lock.txt").exists()
