"""One real pytest run of a project, on a machine made for it in a temporary folder."""

import re
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path
from xml.etree import ElementTree

from tests.faults.scenarios import HERE, ScenarioError

PACKAGES = "venv/lib/site-packages"
LIBRARIES = tomllib.loads((HERE / "libraries.toml").read_text(encoding="utf-8"))
LIBRARIES["ci_plugin.py"] = (HERE / "plugin.py").read_text(encoding="utf-8")
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "ci_plugin"]


def run(files, test, seed, machine):
    """The test's result, whose kind is "passed", "failure" or "error"; None if it isn't there."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        (root / "tmp").mkdir()
        write(root / PACKAGES, LIBRARIES)
        write(root / "project", {"pytest.ini": "", **files})
        write(root, machine.get("files", {}))
        report = root / "junit.xml"
        finished = subprocess.run(
            [*PYTEST, f"--junitxml={report}", f"--basetemp={root / 'tmp' / 'pytest-0'}"],
            cwd=root / "project",
            env=variables(root, seed, machine),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        if not report.exists():
            raise ScenarioError(f"pytest wrote no report: {finished.stderr.decode()}")
        result = find(ElementTree.parse(report), test)
        return result and {key: scrubbed(text, root) for key, text in result.items()}


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            path.chmod(0o755)


def variables(root, seed, machine):
    # A traceback shows both ends of os.environ, so the run's own settings go in the middle.
    return {
        "CI": "true",
        "CI_JOB_NAME": "unit-tests",
        "CI_JOB_STAGE": "test",
        "LANG": "C.UTF-8",
        "TZ": "UTC0",
        "TERM": "dumb",
        "HOME": str(root / "home"),
        "TMPDIR": str(root / "tmp"),
        "PATH": str(root / "bin"),
        "PYTHONPATH": f"{root / 'project' / 'src'}:{root / PACKAGES}",
        "PYTHONHASHSEED": str(seed),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "MACHINE_SETUP": machine.get("setup", ""),
        **machine.get("env", {}),
    }


def find(report, test):
    path, *classes, name = test.split("::")
    module = path.removesuffix(".py").replace("/", ".")
    # A file that cannot be imported is reported in place of its tests.
    names = (f"{'.'.join([module, *classes])}::{name}", f"::{module}")
    for case in report.iter("testcase"):
        if (found := f"{case.get('classname')}::{case.get('name')}") not in names:
            continue
        for element in case:
            if element.tag == "skipped":
                raise ScenarioError("the test was skipped")
            if element.tag in ("failure", "error"):
                return {
                    "test": found,
                    "kind": element.tag,
                    "message": element.get("message"),
                    "traceback": element.text,
                }
        return {"test": found, "kind": "passed"}
    return None


def scrubbed(text, root):
    for pattern, replacement in [
        (re.escape(str(root)), "/ci"),
        (installed_in("purelib"), "/usr/lib/python3/site-packages"),
        (installed_in("stdlib"), "/usr/lib/python3"),
        (r"0x[0-9a-f]{9,}", "0x7f0000000000"),
        (r"id='\d{9,}'", "id='140000000000000'"),
        (r"(127\.0\.0\.1(?::|', )|\bport ?= ?)\d{5}", r"\g<1>8125"),
    ]:
        text = re.sub(pattern, replacement, text)
    # pytest shortens long values, which can leave a part of the folder's name.
    if root.name[:6] in text or root.name[-6:] in text:
        raise ScenarioError(f"the temporary folder shows in: {text}")
    return text


def installed_in(place):
    """Matches one of the interpreter's folders, which pytest may give as a relative path."""
    return r"(?:\.\./)*(?:\.\.)?" + re.escape(sysconfig.get_path(place))
