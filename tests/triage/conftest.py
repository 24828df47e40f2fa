import os
import zipfile

import pytest

INSTALL = {
    "id": "install",
    "stage": "install",
    # Putting pip into each environment would take most of these tests' time.
    "run": "python3 -m venv --without-pip .venv\npython3 -m pip --python .venv/bin/python install {{ pins }}",
    "outputs": [".venv"],
}
ACTIVATE = {"id": "activate", "stage": "install", "run": "source .venv/bin/activate"}


class Shop:
    """A project that installs the package `tool` from a folder of wheels, and from nowhere else."""

    def __init__(self, lab):
        self.lab, self.folder = lab, lab.root / "index"
        self.folder.mkdir()

    def offer(self, version, source="", requires=""):
        """`source` is the program `tool`."""
        info = f"tool-{version}.dist-info"
        with zipfile.ZipFile(self.folder / f"tool-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("tool.py", f"import sys\ndef main():\n    exec({source!r}, globals())\n")
            wheel.writestr("tool_commit.txt", f"commit c{version.replace('.', '')}")
            needs = f"Requires-Dist: {requires}\n" if requires else ""
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tool\nVersion: {version}\n{needs}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\ntool = tool:main\n")
            wheel.writestr(f"{info}/RECORD", "")

    def recipe(self, *steps, **keys):
        options = {"release": {"values": {"one": {"pins": {"tool": "1.0"}}}}}
        self.lab.recipe(INSTALL, ACTIVATE, *steps, options=options, **keys)


@pytest.fixture
def shop(lab, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    # In [install], where `pip index` does not look by itself.
    config = lab.write("pip.conf", f"[install]\nno-index = true\nfind-links = {lab.root / 'index'}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(config))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    return Shop(lab)
