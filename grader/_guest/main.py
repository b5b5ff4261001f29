"""Where a worker starts: it finds what isolation the system allows, and cleans up afterwards."""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Callable

from . import folders, job
from .launch import ForkLauncher, Launcher, SpawnLauncher
from .plan import Isolation, Layout, Plan
from .supervisor import Host, serve
from .wire import Message
from .workspace import Workspace


def main() -> None:
    settings = json.loads(sys.argv.pop())
    with job.exiting():
        if "job" in settings:
            _run_spawned_job(settings)
            return
        host = _take_pipes()
        try:
            if settings["sandbox"] == "docker":
                _supervise_in_a_container(host, settings)
            elif sys.platform == "linux" and hasattr(os, "fork"):
                _keep(host, settings)
            else:
                _supervise(host, settings, Isolation())
        finally:
            if "folder" in settings:
                folders.remove(settings["folder"])


def _take_pipes() -> Host:
    """Move the host's pipes off stdin and stdout, where jobs and stray prints would find them."""
    host = Host(os.dup(0), os.dup(1))
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return host


def _supervise_in_a_container(host: Host, settings: Message) -> None:
    """As its first process, which adopts every orphan and needs no keeper."""
    from .linux import confine

    _supervise(
        host, settings, confine.probe(in_namespaces=False)._replace(landlock=0, container=True)
    )


def _keep(host: Host, settings: Message) -> None:
    """Be the keeper: run the supervisor as a child, and end all that it leaves behind."""
    from .linux import confine, syscalls
    from .watch.proc_meter import kill_descendants

    syscalls.prctl(syscalls.PR_SET_CHILD_SUBREAPER, 1)
    try:
        if settings["sandbox"] == "process":
            _in_child(lambda: _supervise(host, settings, Isolation()))
            return
        if (refusal := _supervise_in_namespaces(host, settings)) is None:
            return
        isolation = confine.probe(in_namespaces=False)
        _in_child(lambda: _supervise(host, {**settings, "no_namespaces": refusal}, isolation))
    finally:
        kill_descendants()


def _supervise_in_namespaces(host: Host, settings: Message) -> str | None:
    """Returns why namespaces can't be had, or None once the work is done.

    Some systems let a process unshare and then refuse its mounts, so all of it is tried in a child.
    """
    from .linux import confine, namespaces, syscalls

    if not syscalls.SUPPORTED:
        return "this processor is not supported"
    refusals, refuse = os.pipe()

    def attempt(step: Callable[[], None]) -> None:
        try:
            step()
        except OSError as error:
            os.write(refuse, str(error.strerror or error).encode())
            os._exit(0)

    def be_first_process() -> None:
        job.die_with_parent()
        attempt(lambda: namespaces.build_root(settings["folder"]))
        os.close(refuse)
        _supervise(host, settings, confine.probe(in_namespaces=True))

    def unshare() -> None:
        job.die_with_parent()
        os.close(refusals)
        attempt(namespaces.enter)
        _in_child(be_first_process)

    _in_child(unshare)
    os.close(refuse)
    with open(refusals) as pipe:
        return pipe.read() or None


def _in_child(work: Callable[[], None]) -> None:
    pid = os.fork()
    if pid == 0:
        with job.exiting():
            job.die_with_parent()
            work()
    while os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1]):
        os.kill(pid, signal.SIGCONT)  # Without a sandbox, a job can stop its supervisor.


def _supervise(host: Host, settings: Message, isolation: Isolation) -> None:
    if sys.platform == "linux":
        from .linux import confine, syscalls

        if settings["sandbox"] == "native" and (shortfall := confine.shortfall(isolation)):
            host.send({"unavailable": shortfall})
            return
        with contextlib.suppress(OSError):
            syscalls.prctl(syscalls.PR_SET_CHILD_SUBREAPER, 1)
    os.umask(0o022)
    workspace = _workspace(settings, isolation)
    scratch = workspace.layout.scratch
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), scratch))
    plan = Plan(workspace.layout, isolation)
    launcher: Launcher
    if hasattr(os, "fork"):
        launcher = ForkLauncher(plan, private=host)
    else:
        launcher = SpawnLauncher(plan, [sys.executable, *sys.orig_argv[1:-1]])
    notes = {
        "no_namespaces": settings.get("no_namespaces"),
        "forks": hasattr(os, "fork"),
        "meter": (meter := launcher.meter()).name,
        "counts_waits": meter.counts_waits,
        "python": sys.version.split()[0],
    }
    serve(host, launcher, workspace, notes)


def _workspace(settings: Message, isolation: Isolation) -> Workspace:
    if isolation.namespaces:
        from .linux.namespaces import MountedWorkspace

        return MountedWorkspace()
    if isolation.container:
        from .linux.container import ContainerWorkspace

        return ContainerWorkspace()
    folder = os.path.realpath(settings["folder"])
    layout = Layout(os.path.join(folder, "problem"), os.path.join(folder, "scratch"))
    return Workspace(layout, jobs_can_write_anywhere=not isolation.seccomp)


def _run_spawned_job(settings: Message) -> None:
    ends: dict[str, int] = settings["job"]
    if sys.platform == "win32":
        import msvcrt

        ends = {name: msvcrt.open_osfhandle(handle, 0) for name, handle in ends.items()}
    job.prepare(Plan(Layout(*settings["layout"]), Isolation()), settings["role"]).run(ends)
