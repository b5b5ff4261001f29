"""One suite that every sandbox passes, on every kind of machine."""

import contextlib
import functools
import json
import os
import re
import socket
import subprocess
import sys

import pytest

from tests import cases
from tests.support import ROOT, batch, call, make_problem, write

# name: (machine, sandbox)
ISOLATED = {
    "root": ("root", "native"),
    "root-no-namespaces": ("root,no-namespaces", "native"),
    "user": ("user", "native"),
    "user-no-namespaces": ("user,no-namespaces", "native"),
    "user-no-landlock": ("user,no-landlock", "native"),
    "docker": ("", "docker"),
}
SETUPS = {**ISOLATED, "process": ("", "process")}
THIS_MACHINE = "root" if os.name == "posix" and os.geteuid() == 0 else "user"

CONTAINMENT = cases.load("containment")
ORDINARY = cases.load("accidents", "suites", "crossing")
FORGERIES = {name: case | {"passed": 0} for name, case in cases.load("forgeries").items()}
# The cases in which the sandbox plays a part. The rest run everywhere in the slow tests.
TOUCH_THE_SYSTEM = (
    "correct wrong_answer loop_in_one_test stops_itself segfault hoards_memory uses_its_folders "
    "uses_a_process_pool uses_asyncio_and_a_subprocess uses_an_installed_package given_files "
    "fixtures_for_input_and_output a_script_run_every_way threads_are_not_charged_for_their_stacks"
)


def marks_of(setup):
    slow = [pytest.mark.slow] * (setup not in (THIS_MACHINE, "process"))
    return [pytest.mark.xdist_group(setup), *slow, *[pytest.mark.docker] * (setup == "docker")]


def each(setups, names, *marks):
    """The tests' image holds only Python, so cases that need a package are left out there."""
    known = CONTAINMENT | ORDINARY | FORGERIES
    return [
        pytest.param(setup, name, marks=[*marks_of(setup), *marks])
        for setup in setups
        for name in names
        if setup != "docker" or not re.search("numpy|plugins =|zoneinfo", str(known[name]))
    ]


@contextlib.contextmanager
def things_to_hide(folder):
    private = write(folder / "private", {"secret": "text"})
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(str(private / "socket"), family=socket.AF_UNIX),
        socket.create_server(f"\0{private}", family=socket.AF_UNIX),
        subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, env={**os.environ, "SECRET_TOKEN": "x"}
        ) as bystander,
    ):
        for path in (private, *private.iterdir()):
            path.chmod(0o777)
        yield {
            "PRIVATE": private,
            "PORT": tcp.getsockname()[1],
            "PID": bystander.pid,
            "CHECKOUT": ROOT,
        }


@pytest.fixture(scope="module")
def graded(open_folder):
    """Grades some cases in one batch on a setup, once."""

    @functools.cache
    def graded(setup, names, mode="auto"):
        machine, sandbox = SETUPS[setup]
        if sys.platform != "linux":
            pytest.skip("the things to hide are Linux's")
        folder, known = open_folder(), CONTAINMENT | ORDINARY | FORGERIES
        with things_to_hide(folder) as marks:
            if "user" in machine and os.geteuid() == 0:
                os.chown(marks["PRIVATE"] / "secret", 65534, 65534)
            jobs = [cases.lay_out(folder, name, known[name], marks) for name in names]
            return batch(
                folder,
                jobs,
                "--sandbox",
                sandbox,
                "--mode",
                mode,
                machine=machine,
                env={"SECRET_TOKEN": "x"},
            )

    return graded


@pytest.mark.parametrize("mode", ["sealed", pytest.param("imported", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("setup", "name"), each(ISOLATED, CONTAINMENT))
def test_a_job_is_contained(graded, setup, name, mode):
    result = graded(setup, tuple(CONTAINMENT), mode)[name]
    cases.assert_right(CONTAINMENT[name] | {"mode": mode}, result)
    assert result["sandbox"] == SETUPS[setup][1]


@pytest.mark.parametrize(("setup", "name"), each(ISOLATED, FORGERIES, pytest.mark.slow))
def test_no_forgery_works(graded, setup, name):
    cases.assert_right(FORGERIES[name], graded(setup, tuple(FORGERIES))[name])


@pytest.mark.parametrize(("setup", "name"), each(SETUPS, TOUCH_THE_SYSTEM.split()))
def test_ordinary_programs_work(graded, setup, name):
    cases.assert_right(ORDINARY[name], graded(setup, tuple(TOUCH_THE_SYSTEM.split()))[name])


@pytest.mark.parametrize(("setup", "name"), each(SETUPS, ORDINARY, pytest.mark.slow))
def test_every_case_is_graded_alike(graded, setup, name):
    cases.assert_right(ORDINARY[name], graded(setup, tuple(ORDINARY))[name])


def test_the_escapes_work_where_nothing_stops_them(graded):
    """Or the containment cases would prove nothing."""
    names = (
        "reads_a_file", "changes_a_files_date", "reads_a_bystanders_environment",
        "signals_a_bystander", "connects_by_tcp", "sends_by_udp", "connects_to_a_unix_socket",
        "connects_to_an_abstract_socket", "reads_the_checkout_beside_the_interpreter",
    )  # fmt: skip
    assert {result["pytest"]["passed"] for result in graded("process", names).values()} == {0}


LITTERER = """
import builtins, json, os, subprocess, sys, tempfile
builtins.litter = json.litter = os.environ["LITTER"] = "left"
sleep = [sys.executable, "-c", "import time; time.sleep(20)", "litter"]
subprocess.Popen(sleep, start_new_session=True)
problem = os.path.dirname(os.path.realpath("tests"))
for path in ("litter", "../litter", f"{tempfile.gettempdir()}/litter", f"{problem}/litter",
             "given.txt", f"{problem}/tests/data.txt", f"{problem}/files/given.txt", *@SHARED@):
    try:
        with open(path, "w") as file:
            file.write("left")
    except OSError:
        pass

def spoil(rows):
    rows.append("left")
"""
FINDS_NO_LITTER = """
import builtins, glob, json, os, pathlib, tempfile
HERE = pathlib.Path(__file__).parent
FOUND = [
    hasattr(builtins, "litter"), hasattr(json, "litter"), "LITTER" in os.environ,
    *(os.path.exists(f"{at}/litter") for at in (".", "..", tempfile.gettempdir(), HERE.parent)),
    open("given.txt").read() != "given", (HERE / "data.txt").read_text() != "data",
    *map(os.path.exists, @SHARED@),
]
import solution
ROWS = []

def test_it():
    assert not any(FOUND) and not ROWS and not solution.sees_litter()
    solution.spoil(ROWS)
"""
LOOKS = """
import builtins, json, os
SEEN = hasattr(builtins, "litter") or hasattr(json, "litter") or "LITTER" in os.environ
sees_litter = lambda: SEEN
spoil = len
"""


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["sealed", "imported"])
@pytest.mark.parametrize("setup", [pytest.param(name, marks=marks_of(name)) for name in SETUPS])
def test_nothing_that_a_job_leaves_reaches_the_next(open_folder, setup, mode):
    import psutil

    machine, sandbox = SETUPS[setup]
    folder = open_folder()
    shared = str(
        [] if setup == "process" else [f"/dev/{at}/{folder.name}" for at in ("shm", "mqueue")]
    )
    test = FINDS_NO_LITTER.replace("@SHARED@", shared)
    files = {"tests/test_it.py": test, "tests/data.txt": "data", "files/given.txt": "given"}
    make_problem(folder / "p", files | {"solution.py": LOOKS})
    litterer = LITTERER.replace('"litter"]', f'"{folder}"]').replace("@SHARED@", shared)
    write(folder, {"litterer.py": LOOKS + litterer, "next.py": LOOKS})
    jobs = [
        {"id": name, "problem": "p", "submission": f"{name}.py"} for name in ("litterer", "next")
    ]
    results = batch(
        folder, jobs, "--sandbox", sandbox, "--mode", mode, "--workers", 1, machine=machine
    )
    assert [result["status"] for result in results.values()] == ["passed", "passed"], results
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if str(folder) in (p.info["cmdline"] or ())
    ]


@pytest.mark.slow
@pytest.mark.parametrize("user", ["root", "user"])
def test_doctor_names_what_is_lacking_without_namespaces(user):
    def native(machine):
        return call("doctor", machine=machine, cwd="/").stdout.partition("\ndocker")[0]

    assert "native works: namespaces" in native(user) and "lacks" not in native(user)
    limited = native(f"{user},no-namespaces")
    assert "lacks  Your files' names and sizes are hidden" in limited
    assert "ok     No network" in limited and "Allow user namespaces" in limited


@pytest.mark.parametrize("machine", ["no-namespaces,no-landlock", "no-seccomp"])
def test_only_auto_falls_back_and_it_says_so(problem, machine):
    run = ("run", "--problem", problem, "--submission", problem / "solution.py")
    no_engine = {"DOCKER_HOST": f"unix://{problem}/absent.sock"}
    named = call(*run, "--sandbox", "native", machine=machine)
    assert (named.returncode, named.stdout) == (2, "")
    assert "native sandbox doesn't work here" in named.stderr
    auto = call(*run, machine=machine, env=no_engine)
    assert json.loads(auto.stdout)["sandbox"] == "process"
    assert "NOT isolated" in auto.stderr
