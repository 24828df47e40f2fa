import hashlib
import io
import json
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

import pytest

from guidegen.bundle.archive import open_bundle, unpack
from guidegen.bundle.launcher import seal
from guidegen.plan.model import digest

FORMATS = Path(__file__).parents[1] / "formats"
DAMAGE = {
    "is cut off: it has": lambda data: data[:-100],
    "has changed since it was packed": lambda data: data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:],
    "its checksum differs": lambda data: data + b"\n",
}


def refusal(result):
    assert result.exit_code == 2, result.output
    return result.stderr


def repack(bundle, change):
    """Change a bundle's contents and seal it anew, as a faulty packer might have."""
    with zipfile.ZipFile(bundle) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("manifest.json"))
    change(manifest, files)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    body = stream.getvalue()
    bundle.write_bytes(seal(len(seal(0, "0" * 64) + body), hashlib.sha256(body).hexdigest()) + body)


def adding(name, data=b"text"):
    def change(manifest, files):
        files[name] = data
        manifest["files"][getattr(name, "filename", name)] = {"sha256": hashlib.sha256(data).hexdigest()}

    return change


def test_a_damaged_bundle_is_refused_with_or_without_guidegen(bundle, guidegen, bare_environment):
    whole = bundle.read_bytes()
    for cause, damage in DAMAGE.items():
        bundle.write_bytes(damage(whole))
        assert cause in refusal(guidegen(f"bundle run {bundle}"))
        ran = subprocess.run(["sh", bundle], env=bare_environment, capture_output=True, text=True)
        assert (ran.returncode, cause in ran.stderr) == (2, True), ran.stderr
    for cause, data in {
        "is cut off": whole[:40],
        "is not a guidegen bundle": b"PK\x03\x04",
        "has format 2": whole.replace(b"format 1", b"format 2", 1),
    }.items():
        bundle.write_bytes(data)
        assert cause in refusal(guidegen(f"bundle run {bundle}"))


def test_a_bundle_that_is_cut_off_anywhere_in_its_script_does_not_exit_0(bundle, bare_environment):
    whole = bundle.read_bytes()
    script = whole[: whole.index(b"\nEND_OF_LAUNCHER")]
    for end in (script.index(b"import hashlib"), script.index(b"def main"), script.index(b"if __name__")):
        bundle.write_bytes(whole[:end])
        ran = subprocess.run(["sh", bundle], env=bare_environment, capture_output=True, text=True)
        assert (ran.returncode, "is cut off" in ran.stderr) == (2, True), ran.stderr


@pytest.mark.parametrize("far", ["--python 3.99", "--machine s390x", "--glibc 2.99"])
def test_a_bundle_for_another_kind_of_host_is_refused(light, guidegen, bare_environment, far):
    guidegen(f"bundle pack ship --set target=cpu -o b {far}")
    ran = subprocess.run(["sh", "b"], env=bare_environment, capture_output=True, text=True)
    assert ran.returncode == 2
    assert f"pack again with {far.split()[0]}" in ran.stderr


def test_contents_that_differ_from_the_manifest_are_refused(bundle, guidegen):
    whole, tool = bundle.read_bytes(), "carried/made/the tool"
    for cause, change in {
        f"the hash of '{tool}' differs": lambda manifest, files: files.update({tool: b"other"}),
        f"lacks '{tool}'": lambda manifest, files: files.pop(tool),
        "its manifest does not list": lambda manifest, files: files.update({"carried/more": b""}),
        "another plan": lambda manifest, files: manifest["plan"]["parts"][1]["steps"][0].update(commands=":"),
        "manifest that can't be read: far": lambda manifest, files: manifest.pop("far"),
    }.items():
        bundle.write_bytes(whole)
        repack(bundle, change)
        assert cause in refusal(guidegen(f"bundle run {bundle}"))


def test_unpacking_stays_inside_its_folder(bundle, guidegen, tmp_path):
    whole = bundle.read_bytes()
    for change in (
        adding("carried/../../../outside"),
        adding(f"{tmp_path}/outside"),
        lambda manifest, files: manifest["folders"].append("carried/../../../outside"),
    ):
        bundle.write_bytes(whole)
        repack(bundle, change)
        assert "outside its folder" in refusal(guidegen(f"bundle run {bundle}"))
    assert not list(tmp_path.rglob("outside"))

    link = zipfile.ZipInfo("carried/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    bundle.write_bytes(whole)
    repack(bundle, adding(link, bytes(tmp_path)))
    unpack(open_bundle(bundle), tmp_path / "unpacked")
    assert (tmp_path / "unpacked/carried/link").read_text() == str(tmp_path)


def test_a_changed_cut_off_or_foreign_result_is_refused(bundle, guidegen):
    guidegen("bundle pack ship --set target=cpu -o second")
    guidegen("bundle run second -o foreign")
    guidegen(f"bundle run {bundle} -o result")
    whole = Path("result").read_text()
    resealed = json.loads(whole)
    resealed["record"]["steps"].pop()
    resealed["sha256"] = digest(resealed["record"])
    for cause, text in {
        "has changed since it was written": whole.replace("built 42", "built 43"),
        "is cut off": whole[:-200],
        "the result of another bundle": Path("foreign").read_text(),
        "is not the result of a bundle's run": json.dumps(resealed["record"]),
        "does not continue the run": json.dumps(resealed),
        "upgrade guidegen": whole.replace('"format": 1', '"format": 2', 1),
    }.items():
        Path("result").write_text(text)
        assert cause in refusal(guidegen(f"bundle collect {bundle} result"))
    assert not Path("evidence").exists()
    Path("result").write_text(whole, encoding="utf-8-sig", newline="\r\n")
    assert guidegen(f"bundle collect {bundle} result").exit_code == 0


def test_a_result_for_other_commands_or_another_project_is_refused(bundle, guidegen):
    guidegen(f"bundle run {bundle} -o result")
    recipe, collect = Path("recipes/ship.yaml"), f"bundle collect {bundle} result"
    text = recipe.read_text()
    recipe.write_text(text.replace("pwd", "pwd -P"))
    assert "other commands, scripts or pins" in refusal(guidegen(collect))
    recipe.write_text(text.replace("cpu:", "arm:"))
    assert "no plan of this project" in refusal(guidegen(collect))
    recipe.unlink()
    assert "which this project lacks" in refusal(guidegen(collect))
    Path("../ship.yaml").write_text(text)
    assert guidegen(f"{collect} --recipe ../ship.yaml").exit_code == 0


@pytest.mark.parametrize("stored", ["1/bundle", "released/23a5956"])
def test_a_bundle_and_a_result_of_format_1_still_open(project, guidegen, stored):
    shutil.copytree(FORMATS / stored, project, dirs_exist_ok=True)
    assert guidegen("bundle collect hello.bundle hello.result.json").stdout.startswith("passed")
    assert guidegen("bundle run hello.bundle").exit_code == 0
