"""The shipped files. Every URL in them is turned to a mock before any command runs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from ledger import Key
from ledger.jobs.sync.config import read_config
from tests.support import DATA, ROOT, TRACES, require, runs
from tests.support.commands import serving
from tests.support.sources import flat_row, submission, table, write_config

EXAMPLES = ROOT / "examples"
SERVICE = EXAMPLES / "systemd/kledger-sync.service"
WORKFLOW = EXAMPLES / "github/sync.yml"


def run(command, env=None):
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["systemd-analyze", "verify", "--man=no", SERVICE, SERVICE.with_suffix(".timer")],
        ["actionlint", WORKFLOW],
    ],
    ids=lambda command: command[0],
)
def test_its_checker_has_nothing_to_say(command):
    """systemd-analyze only warns of an unknown key, and may also warn of the machine's units."""
    require(shutil.which(command[0]), command[0])
    assert "kledger-sync" not in run(command)


@pytest.fixture
def served(book, services):
    """The server's URL, and the environment of a machine that has only an importer's key."""
    key = Key()
    key.save("importer.key")
    book.grant(key.public, role="importer", name="sync")
    services.files["lab.csv"] = table(("a", 1), ("b", 2))
    write_config(services.file_source())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    with serving(".kledger") as url:
        yield url, {"PATH": path, "PYTHONPATH": str(ROOT)}


def test_the_command_of_the_service(book, served, tmp_path):
    url, env = served
    text = SERVICE.read_text().replace("http://127.0.0.1:8000", url)
    for place in ("/etc/kledger", "%d", "%S"):
        text = text.replace(place, str(tmp_path))
    env = dict(re.findall(r"(?m)^Environment=(\w+)=(.*)$", text)) | env
    assert env["KLEDGER_LEDGER"] == url
    command = shlex.split(re.search(r"(?m)^ExecStart=(.*)$", text)[1])
    assert "lab: 2 new" in run(command, env)
    assert book.view().show(runs(book)[0].digest).ingests[0].signer.name == "sync"


def test_the_commands_of_the_workflow(book, services, served, tmp_path):
    """Each time on a new runner. pip only resolves the package, with no index."""
    url, env = served
    env |= {"PIP_DRY_RUN": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    env |= {"PIP_NO_DEPS": "1", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
    given = {
        "vars.LEDGER_URL": url,
        "vars.LEDGER_VKEY": book.view().status().first_vkey,
        "vars.KERNEL_LEDGER_PACKAGE": str(ROOT),
        "secrets.IMPORTER_KEY": Path("importer.key").read_text(),
        "secrets.HF_TOKEN": "",
    }
    job = yaml.safe_load(WORKFLOW.read_text())["jobs"]["sync"]
    steps = [step for step in job["steps"] if "run" in step]

    def run_step(step, runner):
        named = {k: given[v.strip("${} ")] for k, v in (job["env"] | step["env"]).items()}
        return run(["bash", "-ec", step["run"]], env | named | {"HOME": str(tmp_path / runner)})

    said = [run_step(step, "first") for step in steps]
    assert "Would install kernel-ledger" in said[0]
    assert "lab: 2 new" in said[-1]
    services.files["lab.csv"] = table(("a", 1))
    assert "1 vanished" in run_step(steps[-1], "second")
    assert [bool(book.view().show(run.digest).unlisted) for run in runs(book)] == [False, True]


def test_sol_execbench_is_off_in_the_example():
    sources = read_config(EXAMPLES / "sync.toml")
    assert [source.enabled for source in sources if source.kind == "sol-execbench"] == [False]


def test_the_example_against_mocks(book, services, shared):
    public = shared / "public"
    text = (EXAMPLES / "sync.toml").read_text()
    text = re.sub(r'"https://datasets-server[^"]*"', f'"{services.url}/hf"', text)
    text = re.sub(r'"https://research[^"]*"', f'"{services.url}/sol"', text)
    text = re.sub(r'"https://[^"]*/([^"/]*)"', rf'"{services.url}/\1"', text)
    text = text.replace("enabled = false", "")
    for source in tomllib.loads(text)["source"]:
        urls = [source["url"], *source.get("definitions", ())]
        assert all(url.startswith(f"{services.url}/") for url in urls)
    assert "https://" not in text
    Path("sync.toml").write_text(text)
    liger = (public / "tables/liger.csv").read_bytes().splitlines(keepends=True)
    services.files = {
        "all_benchmark_data.csv": b"".join(liger[:11]),
        "summary_results.json": (public / "mlperf/kernelindex-v5.1.json").read_bytes(),
        "trace.jsonl": (TRACES / "h100-card-a-pass-1.jsonl").read_bytes(),
        "definition.json": (DATA / "rmsnorm/definition.json").read_bytes(),
    }
    services.submissions = [submission(1)]
    services.tables = {
        "leaderboards": [{"id": 399, "name": "amd-fp8-mm", "deadline": "", "gpu_types": ["MI300"]}],
        "amd_successful_submissions": [],
        "trimul_submissions": [flat_row(1)],
    }
    listed = {source.name: source.error or source.listed for source in book.sync().sources}
    assert "answered 404" in listed.pop("kernelindex")  # the export is too large for a quick test
    assert listed.pop("mlperf-v5-1") > 0
    assert listed == {"liger": 10, "gpumode": 1, "sol-execbench": 1, "our-lab": 20}
    assert book.sync().appended == 0
    assert book.audit(sources=True).findings == []
