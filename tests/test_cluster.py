"""A real Dask scheduler and two workers, over TLS, on loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from unittest.mock import MagicMock

import psutil
import pytest
from test_batch import RIGHT, SLOW, WRONG, alive, grade, hand_in, results, running, scores, wait_for

from grader.batch.cluster import _grade, cluster_workers, require_private
from grader.batch.digests import grader_digest
from grader.errors import GraderError

pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("openssl"), reason="needs Linux and openssl"
)
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The address, the scheduler and the workers, set up as docs/cluster.md says."""
    key, cert, card = (tmp_path / name for name in ("key.pem", "cert.pem", "scheduler.json"))
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=grader"]
    subprocess.run([*request, "-keyout", key, "-out", cert], check=True, capture_output=True)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "True")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(cert))
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT", str(cert))
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY", str(key))

    def address():
        with suppress(OSError, ValueError):
            return json.loads(card.read_text())["address"]

    with ExitStack() as stack:

        def dask(*args):
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *args, *LOOPBACK, "--protocol", "tls"],
                cwd=tmp_path,
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(lambda: alive(process) and process.kill())
            return process

        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", card)
        wait_for(address)
        workers = [dask("worker", address(), "--no-nanny", "--nthreads", "1") for _ in range(2)]
        yield address(), scheduler, workers


@pytest.mark.parametrize("host", ["tcp://{}:8786", "{}:8786", "ws://{}"])
def test_only_this_machine_may_be_reached_without_encryption(host):
    """The rule reads the text of an address, and connects to nothing."""
    for private in ("127.0.0.1", "localhost", "[::1]"):
        require_private(host.format(private))
    for open_to_others in ("login1.invalid", "192.0.2.1", "0.0.0.0", "localhost.invalid", "["):
        with pytest.raises(GraderError, match="without encryption"):
            require_private(host.format(open_to_others))
    require_private("tls://login1.invalid:8786")


@pytest.mark.parametrize("address", ["tcp://login1.invalid:8786", "tcp://127.0.0.1:8786"])
def test_nothing_is_sent_to_a_scheduler_that_others_can_join(address, monkeypatch):
    client = MagicMock()
    client.return_value.scheduler_info.return_value = {"address": "tcp://login1.invalid:8786"}
    client.return_value.__exit__.return_value = False
    monkeypatch.setattr("distributed.Client", client)
    with pytest.raises(GraderError, match="without encryption"), cluster_workers(None, address):
        pass
    client.return_value.submit.assert_not_called()


def test_a_worker_with_another_numpy_grades_nothing():
    batch = MagicMock(digests={"grader": grader_digest()})
    with pytest.raises(GraderError, match=r"not Python 3\.11 and numpy 1\.0"):
        _grade("run", "Python 3.11 and numpy 1.0", batch, None)


def test_scores_equal_a_local_runs_though_a_worker_is_killed(tmp_path, cluster):
    address, _, workers = cluster
    hand_in(tmp_path, a=RIGHT, b=SLOW, **{f"s{i}": (RIGHT, WRONG)[i % 2] for i in range(8)})
    with running(tmp_path, "--scheduler", address, "--seed", "7") as process:
        # The looping submission is the one that has used a while of CPU.
        def busy():
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    inner = [c for server in worker.children() for c in server.children()]
                    if any(child.cpu_times().user > 0.3 for child in inner):
                        return worker

        wait_for(busy).kill()
        assert "Graded 10." in process.communicate()[0]
    assert not any(worker.children() for worker in workers if alive(worker))
    assert {result["sandbox"] for result in results(tmp_path).values()} == {"landlock"}
    on_cluster = scores(tmp_path)
    assert "10 unchanged" in grade(tmp_path, "--jobs", 1, "--grace", 1)
    shutil.rmtree(tmp_path / "out")
    grade(tmp_path, "--seed", 7)
    assert scores(tmp_path) == on_cluster


def test_a_lost_scheduler_stops_the_run_with_a_message(tmp_path, cluster, monkeypatch):
    address, scheduler, _ = cluster
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
    hand_in(tmp_path, a=RIGHT, b=SLOW, c=SLOW)
    with running(tmp_path, "--scheduler", address) as process:
        scheduler.kill()
        said = process.communicate()[0]
    assert process.returncode == 2 and f"the cluster at {address} failed" in said
    assert None not in scores(tmp_path).values()
    assert "cannot reach the scheduler" in grade(tmp_path, "--scheduler", address, code=2)
