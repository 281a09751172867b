"""`--ray`, on a cluster of several nodes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from campaign_support import (
    build_many_bugs,
    idle_main_worker,
    processes_of,
    record,
    started,
    states,
    wait_for,
    worker_execs,
    workers_of,
)

from benchmarks.result_file import ResultFile
from leofuzz._campaign.config import read_config
from leofuzz._engine.events import Event, EventKind
from leofuzz._errors import InputError
from leofuzz._listener import Silence
from leofuzz._options import Options
from leofuzz._workers.messages import Find, Report
from leofuzz._workers.ray import bundle
from leofuzz._workers.ray import cluster as ray_cluster

CHECKOUT = Path(__file__).parents[2]
# Ray then neither looks for its outward address nor reports its use.
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
CLUSTER = """
import json, sys
from ray._private.node import Node
from ray.cluster_utils import Cluster

Node.start_api_server = lambda *_, **__: None  # it asks clouds' metadata servers where it runs
options = dict(node_ip_address="127.0.0.1", object_store_memory=200 << 20)
cluster = Cluster(True, head_node_args=dict(options, num_cpus=0, include_dashboard=False))
try:
    nodes = [cluster.add_node(num_cpus=1, **options) for _ in range(2)]
    print(json.dumps(cluster.address), flush=True)
    for line in sys.stdin:
        if line.strip() == "head":
            cluster.head_node.kill_gcs_server()
        else:
            cluster.remove_node(nodes[int(line)], allow_graceful=False)
finally:
    cluster.shutdown()
"""
TRIALS = """
import pathlib, sys
from benchmarks.generated import puzzle_space
from benchmarks.result_file import ResultFile
from benchmarks.run import run
from benchmarks.suites import Suite

work = pathlib.Path(sys.argv[1])
space = puzzle_space(work, harness=False, magic=False)
run([space], Suite((), ("leofuzz",), 2, 600, True), 1, ResultFile(work, "trials"), sys.argv[2])
"""


@pytest.fixture(scope="module")
def built(module_work):
    build_many_bugs(module_work)
    return module_work


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its programs find no bug until the file `gate` exists."""
    gate = tmp_path_factory.mktemp("cluster") / "gate"
    env = {**os.environ, **ON_LOOPBACK, "GATE": str(gate)}
    env_of_nodes = {**env, "STARTED_FOR": str(gate)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=env_of_nodes, **pipes) as process:
        address = json.loads(process.stdout.readline())
        kill_node = partial(print, file=process.stdin, flush=True)
        yield SimpleNamespace(address=address, env=env, gate=gate, kill_node=kill_node)


# These tests share the cluster, and in this order take it apart.
def test_a_killed_campaign_leaves_no_process_on_the_nodes(built, cluster, tmp_path):
    out, options = tmp_path / "out", ("--ray", cluster.address, "--ray-workers", "1")
    with started(built, out, *options, env=cluster.env):
        wait_for(lambda: worker_execs(out).get("default-2"))
        assert workers_of(cluster.gate).keys() == {2}
    wait_for(lambda: not workers_of(cluster.gate) and not processes_of(out))


def test_a_campaign_outlives_a_node_and_triggers_every_target(built, cluster, tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    options = ("--ray", cluster.address, *idle_main_worker(tmp_path))
    with log.open("w") as file, started(built, out, *options, env=cluster.env, stdout=file) as run:
        wait_for(lambda: sum(map(bool, worker_execs(out).values())) == 3)
        cluster.kill_node(0)
        wait_for(lambda: len(worker_execs(out)) == 2)
        before = worker_execs(out)
        wait_for(lambda: all(worker_execs(out)[name] > n for name, n in before.items()))
        cluster.gate.touch()
        assert run.wait() == 0
    assert "lost worker" in log.read_text()
    assert set(states(record(out)["status"])) == {"triggered"}
    assert list(out.glob("default-[23]/queue/id:*"))


def test_the_benchmarks_trials_run_on_the_cluster(cluster, tmp_path):
    command = [sys.executable, "-c", TRIALS, tmp_path, cluster.address]
    done = subprocess.run(command, cwd=CHECKOUT, env=cluster.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = ResultFile(tmp_path, "trials").read().values()
    assert sorted(result["trial"] for result in results) == [1, 2]
    assert all("overflow.c:100" in result["first_crash_s"] for result in results)
    assert not (tmp_path / "puzzle/campaigns").exists()


def test_a_campaign_outlives_the_whole_cluster(built, cluster, tmp_path):
    out, log, options = tmp_path / "out", tmp_path / "log", ("--ray", cluster.address)
    env = {**cluster.env, "RAY_gcs_rpc_server_reconnect_timeout_s": "1"}
    with (
        log.open("w") as file,
        started(built, out, *options, "--until", "never", env=env, stdout=file) as run,
    ):
        wait_for(lambda: worker_execs(out).get("default-2"))
        cluster.kill_node("head")
        wait_for(lambda: "the Ray cluster is lost" in log.read_text())
        before = worker_execs(out)["default"]
        wait_for(lambda: worker_execs(out)["default"] > before + 10_000)
        assert worker_execs(out).keys() == {"default"}
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130


def test_a_cluster_that_does_not_answer_is_refused(built, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "127.0.0.1"):
            done = built.leofuzz("fuzz", "-o", tmp_path / "out", "--ray", address, status=2)
            assert f"no Ray cluster answers at {address}" in done.stderr
    assert not (tmp_path / "out").exists()


def config_for(built, out, *arguments):
    options = Options(out=out, arguments=arguments)
    return read_config(built.path / "leofuzz-build", options, Silence()).worker


def test_a_node_without_the_working_folder_gets_the_files_in_args(built, tmp_path, monkeypatch):
    for name in ("include/a.h", "my.db", "private"):
        built.write(tmp_path / "project" / name, b"text")
    monkeypatch.chdir(tmp_path / "project")
    packed = bundle.pack(config_for(built, tmp_path / "out", "-Iinclude", "--db=my.db", ".", "@@"))
    assert bundle.unpack(packed, tmp_path / "near")[0].invocation.folder == str(Path.cwd())
    (tmp_path / "project").rename(tmp_path / "gone")
    folder = Path(bundle.unpack(packed, tmp_path / "far")[0].invocation.folder)
    assert sorted(path.name for path in folder.rglob("*")) == ["a.h", "include", "my.db"]


def test_a_bundle_holds_all_that_its_config_names(built, tmp_path):
    built.write(tmp_path / "tables/a/b", b"table")
    arguments = (f"--tables={tmp_path}/tables", f"{tmp_path}/result", "/dev/null", "/", "@@")
    node = tmp_path / "node"
    config, env = bundle.unpack(bundle.pack(config_for(built, tmp_path / "out", *arguments)), node)
    moved = f"{node}/root{tmp_path}"
    assert config.invocation.arguments == (
        f"--tables={moved}/tables",
        f"{moved}/result",
        *arguments[2:],
    )
    assert (node / f"root{tmp_path}/tables/a/b").read_bytes() == b"table"
    for executable in (
        config.executables.fuzz,
        config.executables.compare,
        config.executables.trace,
    ):
        assert executable.is_relative_to(node)
    listed = subprocess.run(
        ["ldd", config.executables.fuzz], env=env, capture_output=True, text=True
    )
    assert f"=> {node}/lib/libclang_rt.asan" in listed.stdout


def test_too_much_to_ship_is_refused(built, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate((bundle.MOST_ARGUMENT_MB << 20) + 1)
    with pytest.raises(InputError, match="that --ray ships"):
        bundle.pack(config_for(built, tmp_path / "out", str(tmp_path / "huge")))


def test_a_find_is_dated_by_our_clock_and_not_by_its_nodes():
    event, before_s = (
        Event(EventKind.CRASH, "havoc", None, 0, 0, 0, -1.0, b"in", None),
        time.monotonic(),
    )
    [find] = ray_cluster.on_our_clock(Report(2, (Find(event, None),), (), Counter(), ())).finds
    assert before_s <= find.event.time_s <= time.monotonic()
    assert find.event.data == b"in"
