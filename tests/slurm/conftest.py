"""A real Slurm with two nodes and pretend GPUs, unpacked from Debian's packages and installed nowhere.

It lives in network, host name and process namespaces of its own, so it can reach nothing but itself, and
ends whole. That needs root, `unshare`, `nsenter`, `ip`, and apt's package lists.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

PACKAGES = ["slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins", "munge", "libmunge2"]
HERE = Path(__file__).parent


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "this never happened"
        time.sleep(0.2)
    return value


def unpack_slurm(cache):
    """The packages, with those of their dependencies that this host lacks."""
    root = cache / "root"
    with FileLock(cache / "lock"), tempfile.TemporaryDirectory(dir=cache) as draft:
        if not root.exists():
            simulate = ["apt-get", "install", "--simulate", "--no-install-recommends", *PACKAGES]
            missing = re.findall(r"^Inst (\S+)", subprocess.check_output(simulate, text=True), re.MULTILINE)
            subprocess.run(["apt-get", "-q", "download", *{*PACKAGES, *missing}], cwd=draft, check=True)
            for package in Path(draft).glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", package, Path(draft, "root")], check=True)
            # Debian's installer would make these links. Under other names the daemons ignore GPUs.
            for daemon in Path(draft, "root/usr/sbin").glob("*-wlm"):
                daemon.with_name(daemon.name.removesuffix("-wlm")).symlink_to(daemon.name)
            Path(draft, "root").rename(root)
    return root


class Cluster:
    def __init__(self, pid, environment):
        self.enter = ["nsenter", f"--target={pid}", "--net", "--uts"]
        self.environment = environment

    def run(self, *command, check=True):
        done = subprocess.run([*self.enter, *command], env=self.environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def jobs(self, states="all"):
        """Each job that Slurm remembers, by the plan or other comment that it carries."""
        keys = ["id", "state", "node", "gres", "memory", "account", "partition", "comment"]
        lines = self.run("squeue", "-h", f"--states={states}", "--sort=i", "-o", "%i|%T|%N|%b|%m|%a|%P|%k")
        rows = [dict(zip(keys, line.split("|"), strict=True)) for line in lines.splitlines()]
        return {row["comment"]: row for row in rows}

    def wait_for(self, comment, state):
        return eventually(lambda: self.jobs(state).get(comment))


@pytest.fixture(scope="session")
def slurm(pytestconfig):
    assert os.geteuid() == 0, "the test cluster needs root"
    root = unpack_slurm(pytestconfig.cache.mkdir("slurm"))
    libraries = root / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
    # Not under pytest's folders, whose paths are too long for a socket.
    with tempfile.TemporaryDirectory(prefix="slurm") as state:
        for name in ("slurm.conf", "gres.conf"):
            text = (HERE / "cluster" / name).read_text()
            Path(state, name).write_text(text.format(state=state, plugins=libraries / "slurm-wlm"))
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))} | {
            "SLURM_CONF": f"{state}/slurm.conf",
            "PATH": f"{root}/usr/bin:{root}/usr/sbin:{os.environ['PATH']}:/usr/sbin",
            "LD_LIBRARY_PATH": f"{libraries}:{libraries}/slurm-wlm",
        }
        version = subprocess.check_output([root / "usr/sbin/slurmd", "-V"], env=environment, text=True)
        if int(re.search(r"\d+", version)[0]) >= 24:  # these set up cgroups even if no plugin asks for them
            Path(state, "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        unshare = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        with subprocess.Popen(
            [*unshare, "bash", HERE / "cluster/start.sh"],
            cwd=state,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as daemons:
            assert daemons.stdout.readline() == b"started\n", "the namespaces could not be made"
            cluster = Cluster(daemons.pid, environment)
            try:
                eventually(
                    lambda: cluster.run("sinfo", "-h", "-p", "all", "-o", "%D %T", check=False) == "2 idle"
                )
            except AssertionError:
                pytest.fail("\n".join(log.read_text() for log in Path(state).glob("*.log")))
            yield cluster


@pytest.fixture
def cluster(slurm):
    yield slurm
    slurm.run("scancel", "--user=root")  # the test cluster's jobs, all of them
    eventually(lambda: not slurm.jobs("pending,running,completing"))


class Lab:
    """A project folder, and `guidegen verify --slurm` run in it."""

    def __init__(self, folder, cluster):
        self.folder, self.cluster = folder, cluster
        (folder / "recipes").mkdir(parents=True)

    def recipe(self, name, *steps, **more):
        """Each step is its commands, or its keys."""
        steps = [{"run": step} if isinstance(step, str) else step for step in steps]
        steps = [{"id": f"step{number}", "stage": "run"} | step for number, step in enumerate(steps, 1)]
        recipe = {"format": 1, "title": name, "steps": steps} | more
        (self.folder / f"recipes/{name}.yaml").write_text(yaml.safe_dump(recipe))

    def settings(self, **settings):
        (self.folder / "slurm.yaml").write_text(yaml.safe_dump({"format": 1} | settings))

    @contextmanager
    def start(self, *arguments, **environment):
        with subprocess.Popen(
            [
                *self.cluster.enter,
                sys.executable,
                "-m",
                "guidegen",
                "verify",
                "--slurm",
                "--json",
                *arguments,
            ],
            cwd=self.folder,
            env=self.cluster.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def finish(self, process):
        """The exit status and the results by recipe."""
        output, self.stderr = process.communicate(timeout=180)
        results = json.loads(output)["results"] if output else []
        return process.returncode, {result["recipe"]: result for result in results}

    def verify(self, *arguments, **environment):
        with self.start(*arguments, **environment) as process:
            return self.finish(process)

    def records(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("evidence/*.json"))]

    def wait_for_file(self, name):
        eventually((self.folder / name).exists)


@pytest.fixture
def lab(cluster, tmp_path):
    # A space and Slurm's own escape character, since a project may lie anywhere.
    return Lab(tmp_path / "my 100%j lab", cluster)
