"""A model in a Python process that has threads, forks, and is interrupted."""

import subprocess
import sys
import textwrap

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import kiln

square = kiln.compile(kiln.trace(lambda x: x @ x, kiln.Spec(("n", "n"))), threads=2)

def works():
    return (square(np.ones((256, 256), np.float32)) == 256).all()
"""


def in_a_process(script):
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr


def test_a_run_and_a_compile_release_the_gil():
    """With so long an interval, another thread only gets to run if the lock is given up."""
    in_a_process("""
        sys.setswitchinterval(1000)
        x, graph = np.ones((512, 512), np.float32), kiln.trace(lambda x: x @ x, kiln.Spec((64, 64)))
        for action in (lambda: square(x), lambda: kiln.compile(graph)):
            gate, has_run = threading.Lock(), []
            gate.acquire()
            threading.Thread(target=lambda: (gate.acquire(), has_run.append(True))).start()
            gate.release()
            assert any(action() is not None and has_run for _ in range(200))
    """)


def test_a_child_of_a_fork_runs_and_compiles_while_its_parent_is_busy():
    in_a_process("""
        done = threading.Event()
        busy = threading.Thread(target=lambda: all(works() for _ in iter(done.is_set, True)))
        busy.start()
        try:
            for _ in range(10):
                if (child := os.fork()) == 0:
                    negate = kiln.compile(kiln.trace(lambda x: -x, kiln.Spec(())))
                    os._exit(0 if works() and negate(np.float32(1)) == -1 else 1)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            done.set()
        assert works()
    """)


def test_ctrl_c_raises_and_leaves_all_usable():
    in_a_process("""
        graph = kiln.trace(lambda x: x @ x, kiln.Spec(("n", "n")))
        for action in (works, lambda: kiln.compile(graph)):
            try:
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    action()
            except KeyboardInterrupt:
                assert works() and kiln.compile(graph)(np.ones((1, 1), np.float32)) == 1
    """)


def test_the_workers_of_an_idle_model_go_to_sleep_and_stay_so():
    in_a_process("""
        from pathlib import Path
        assert works()
        workers = lambda: [it for it in Path("/proc/self/task").iterdir() if "kiln-worker" in (it / "comm").read_text()]
        while not workers():
            time.sleep(0.01)
        (worker,) = workers()
        while "(sleeping)" not in (worker / "status").read_text():
            time.sleep(0.01)
        switches = lambda: [line for line in (worker / "status").read_text().splitlines() if "switches" in line]
        time.sleep(0.1)
        before = switches()
        time.sleep(0.3)
        assert switches() == before
    """)
