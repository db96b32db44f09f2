"""The Go driver and the servers, each a process of its own on loopback."""

import json
import os
import re
import socket
import subprocess
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from suite.data import Data
from suite.measure import HOME, RUNS_IN_A_TURN, Result, Run, Side

# The source tree whose build is timed.
TREE = Path(os.environ.get("BENCH_TREE", HOME.parent))
GRAMIAN = TREE / "bench" / "out" / "bin" / "gramian"
DRIVER = GRAMIAN.with_name("driver")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, cwd=HOME)


def drive(run: Run, command: str, data: Data, **flags: object) -> Result:
    flags = {"repeats": run.repeats, "duration": run.duration} | flags
    if run.profile:
        flags["profile"] = run.profile_path(f"{command}.prof")
    os.sync()  # or writing out the data files would slow the store's commits
    return Result(**json.loads(output(DRIVER, command, *data.flags, *(f"-{k}={v}" for k, v in flags.items()))))


def driven(run: Run, command: str, data: Data, **flags: object) -> Side:
    """Times the driver, in a new process for each turn."""
    return lambda: drive(run, command, data, repeats=RUNS_IN_A_TURN, **flags)


def go_benchmark(run: Run, package: str, pattern: str) -> str:
    command = ["go", f"-C={TREE}", "test", f"./{package}", "-run=^$", f"-bench={pattern}", f"-benchtime={run.duration}"]
    if run.profile:
        command += [f"-o={run.scratch}/", f"-cpuprofile={run.profile_path('benchmark.prof')}"]
    return output(*command)


@dataclass(frozen=True)
class Process:
    pid: int
    address: str
    http: str = ""

    def peak_mib(self) -> float:
        (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kib) / 1024


@contextmanager
def background(*command: str | Path) -> Iterator[Process]:
    """Runs a program that prints a line when it is ready, and stops when its standard input closes."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        if not (line := process.stdout.readline()):
            raise RuntimeError(f"{command} did not start")
        yield Process(process.pid, line.split()[-1])
        process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


@contextmanager
def serve(run: Run, *more_flags: str, http: bool = False) -> Iterator[Process]:
    """Runs `gramian serve` with its default limits and a new SQLite file."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=run.scratch))
        address, admin, web = (f"127.0.0.1:{port}" for port in free_ports(3))  # port 0 could be given another of them
        flags = [f"--listen={address}", f"--admin-listen={admin}", f"--store={folder}/models.db", "--log-level=warn"]
        flags += [f"--http-listen={web}"] if http else []
        server = stack.enter_context(background(GRAMIAN, "serve", "--stop-on-stdin-close", *flags, *more_flags))
        if run.profile:
            stack.enter_context(profiling(run, admin, "server.prof"))
        yield replace(server, http=web) if http else server


@contextmanager
def profiling(run: Run, admin: str, name: str) -> Iterator[None]:
    """Takes one short profile after another, since pprof wants a length in advance, and merges them."""
    done, pieces = threading.Event(), list[str]()

    def fetch() -> None:
        while not done.is_set():
            pieces.append(f"{run.scratch}/{len(pieces)}-{name}")
            urllib.request.urlretrieve(f"http://{admin}/debug/pprof/profile?seconds=2", pieces[-1])

    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(fetch)
        try:
            yield
        finally:
            done.set()
        fetching.result()
    output("go", "tool", "pprof", "-proto", f"-output={run.profile_path(name)}", *pieces)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
