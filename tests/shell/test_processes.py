import subprocess

import pytest

from guidegen.shell import processes


@pytest.mark.parametrize("listed", [processes._IS_LISTED, False])
def test_each_descendant_is_found_with_its_parent(monkeypatch, listed):
    monkeypatch.setattr(processes, "_IS_LISTED", listed)
    text = "( cat <&0 & echo $BASHPID $!; wait ); true"
    with subprocess.Popen(["bash", "-c", text], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bash:
        child, grandchild = map(int, bash.stdout.readline().split())
        assert list(processes.descendants(bash.pid)) == [(child, bash.pid), (grandchild, child)]
    assert not list(processes.descendants(bash.pid))
