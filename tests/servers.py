"""Real servers for the tests, on the loopback interface: MinIO for S3, and a Slurm of one node.

Each is started when a test first asks for it, on free ports, and serves the rest of that process's tests.
"""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.request
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.projects import soon

KEY, SECRET, REGION = "ligasetest", "ligasetestsecret", "us-east-1"

_SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=64 RealMemory=256000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def serving(command, log, is_ready, variables=None):
    """A server in the foreground, from when it is ready until the block ends."""
    with open(log, "ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=variables)
    try:
        soon(lambda: process.poll() is not None or is_ready(), 60)
        assert process.poll() is None, f"{command[0]} did not start:\n{Path(log).read_text()}"
        yield process
    finally:
        process.kill()
        process.wait()


class Minio:
    """`stop` and `start` keep the port and the data."""

    def __init__(self, folder):
        self._folder, self._running = folder, contextlib.ExitStack()
        self._address = f"127.0.0.1:{free_ports(1)[0]}"
        self.endpoint = f"http://{self._address}"
        self.process = None
        self.variables = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], str(folder / "no-profiles")),
        }

    def start(self):
        if self.process:
            return
        command = ["minio", "server", "--quiet", "--address", self._address, "--certs-dir", self._folder / "certs"]
        variables = {"PATH": os.environ["PATH"], "HOME": str(self._folder)}
        variables |= {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
        variables |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
        self.process = self._running.enter_context(
            serving([*command, self._folder / "data"], self._folder / "log", self._is_ready, variables)
        )

    def stop(self):
        self._running.close()
        self.process = None

    def bucket(self):
        """Make an empty bucket, and give its URL."""
        name = f"test-{uuid.uuid4().hex[:12]}"
        signed = ["--aws-sigv4", f"aws:amz:{REGION}:s3", "--user", f"{KEY}:{SECRET}"]
        signed += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        command = ["curl", "-fsS", "--noproxy", "*", "--retry", "5", "-X", "PUT", *signed, f"{self.endpoint}/{name}"]
        subprocess.run(command, check=True, timeout=60)
        return f"s3://{name}"

    def _is_ready(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.endpoint}/minio/health/cluster", timeout=5):
                return True
        except OSError:
            return False


@pytest.fixture(scope="session")
def _minio(needs, tmp_path_factory):
    needs("minio", "curl")
    server = Minio(tmp_path_factory.mktemp("minio"))
    yield server
    server.stop()


@pytest.fixture
def minio(_minio, monkeypatch):
    """A running MinIO. Its endpoint and keys are the only AWS settings that the test and its children have."""
    _minio.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {**_minio.variables, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    return _minio


@pytest.fixture
def bucket(minio):
    """The URL of an empty bucket."""
    return minio.bucket()


class Slurm(NamedTuple):
    conf: Path

    def ask(self, *command, check=True, **options):
        """What one of Slurm's commands prints."""
        variables = {**os.environ, "SLURM_CONF": str(self.conf)}
        done = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True, **options)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def submit(self, *arguments, **options):
        """`sbatch`, which gives the job's id."""
        return self.ask("sbatch", "--parsable", *arguments, **options)

    def queue(self):
        """The jobs that have not ended."""
        return self.ask("squeue", "--noheader", "--array", "--format=%i").split()

    def wait(self, job, seconds=90):
        """The exit status of each of a job's tasks, once all have ended. `sbatch --wait` is slow to notice."""
        soon(lambda: not any(each.partition("_")[0] == job for each in self.queue()), seconds)
        words = self.ask("scontrol", "show", "job", job).split()
        ends = (word.removeprefix("ExitCode=").split(":") for word in words if word.startswith("ExitCode="))
        return [int(status) or -int(signal) for status, signal in ends]


@pytest.fixture(scope="session")
def _slurm(needs):
    needs("slurmctld", "slurmd", "sbatch", "munged", "mungekey")
    host = socket.gethostname().partition(".")[0]
    if not socket.gethostbyname(host).startswith("127."):
        pytest.skip("Slurm listens on the address of the host's name, which here is not a loopback address")
    with contextlib.ExitStack() as stack:
        # munged wants a socket that anyone can reach, which pytest's folders are not.
        folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.chmod(0o755)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        cluster = Slurm(folder / "slurm.conf")
        cluster.conf.write_text(
            _SLURM_CONF.format(host=host, ports=free_ports(2), user=getpass.getuser(), folder=folder)
        )
        cluster.ask("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        munged = ["munged", "--foreground", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items())]
        for command, is_ready in (
            (munged, (folder / "munge.sock").exists),
            (["slurmctld", "-D", "-c", "-f", cluster.conf], lambda: cluster.ask("sinfo", "-h", check=False)),
            (["slurmd", "-D", "-f", cluster.conf], lambda: cluster.ask("sinfo", "-h", "-o", "%t") == "idle"),
        ):
            variables = {**os.environ, "SLURM_CONF": str(cluster.conf)}
            stack.enter_context(serving(command, folder / f"{command[0]}.log", is_ready, variables))
        yield cluster


@pytest.fixture
def slurm(_slurm, monkeypatch):
    """A Slurm whose one node claims 64 cores, and which `sbatch` finds. What a test leaves queued is cancelled."""
    monkeypatch.setenv("SLURM_CONF", str(_slurm.conf))
    yield _slurm
    if jobs := _slurm.queue():
        _slurm.ask("scancel", *jobs, check=False)
        soon(lambda: not _slurm.queue())
