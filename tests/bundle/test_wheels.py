import os
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from guidegen.bundle.archive import FarHost
from guidegen.bundle.wheels import download, write_own_wheel
from guidegen.errors import BadInput

FAR = FarHost(python="3.50", machine="aarch64", glibc="2.28")


def test_wheels_are_chosen_for_the_far_host(index, write_wheel, tmp_path):
    write_wheel(index, "app", "1", requires=["native", "backport; python_version == '3.50'"])
    write_wheel(index, "backport", "1")
    fitting = "cp350-cp350-manylinux2014_aarch64"
    write_wheel(index, "native", "1", tag=fitting)
    for tag in ("cp350-cp350-manylinux_2_34_aarch64", "py3-none-linux_x86_64", "cp311-cp311-linux_aarch64"):
        write_wheel(index, "native", "2", tag=tag)
    download([Requirement("app")], FAR, tmp_path / "got", os.environ)
    assert sorted(path.name for path in (tmp_path / "got").iterdir()) == [
        "app-1-py3-none-any.whl",
        "backport-1-py3-none-any.whl",
        f"native-1-{fitting}.whl",
    ]


def test_a_missing_wheel_is_named(index, tmp_path):
    with pytest.raises(BadInput, match=r"(?s)Python 3\.50, aarch64.*absent"):
        download([Requirement("absent")], FAR, tmp_path / "got", os.environ)


def test_a_candidates_wheel_takes_the_place_of_the_published_one_or_packing_stops(
    index, write_wheel, tmp_path
):
    write_wheel(index, "app", "1", "published")
    write_wheel(tmp_path / "rc", "app", "1", "candidate")
    download([Requirement("app==1")], FAR, tmp_path / "got", os.environ, tmp_path / "rc")
    with zipfile.ZipFile(tmp_path / "got/app-1-py3-none-any.whl") as wheel:
        assert wheel.read("app.py") == b"candidate"
    write_wheel(tmp_path / "narrow", "app", "1", tag="cp311-cp311-linux_x86_64")
    with pytest.raises(BadInput, match="the candidate's app has no wheel"):
        download([Requirement("app==1")], FAR, tmp_path / "again", os.environ, tmp_path / "narrow")


def test_pip_installs_guidegens_own_wheel(index, tmp_path):
    write_own_wheel(index)
    command = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", tmp_path / "site"]
    subprocess.run([*command, "guidegen"], check=True, capture_output=True)
    assert (tmp_path / "site/guidegen/cli/bundle.py").is_file()
