"""Running a script in a real bash, while its `kledger` commands run in this process.

Starting an interpreter for each command would cost more than the commands do.
"""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

# Each call leaves its environment and arguments in files, says so on one pipe, and waits for its
# exit code on the other.
_PRELUDE = r"""
set -euo pipefail
kledger() {
    env -0 >"$calls/environment"
    printf '%s\0' "$PWD" "$@" >"$calls/arguments"
    echo >&"$ask"
    local code
    read -r -u "$answer" code
    cat "$calls/out"
    cat "$calls/err" >&2
    return "$code"
}
"""


def run_script(script, command):
    """All that the script printed. It must not fail.

    `command(arguments)` stands for `kledger`, and returns its exit code and its two streams.
    """
    (asked, ask), (answer, answered) = os.pipe(), os.pipe()
    with TemporaryDirectory() as folder, open(asked) as requests, open(answered, "w") as answers:  # noqa: PTH123
        calls = Path(folder)
        with (calls / "printed").open("w") as printed:
            bash = subprocess.Popen(
                ["bash", "-c", _PRELUDE + script],
                env={**os.environ, "calls": folder, "ask": str(ask), "answer": str(answer)},
                pass_fds=(ask, answer),
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
            )
        os.close(ask)
        os.close(answer)
        for _ in requests:
            print(_call(command, calls), file=answers, flush=True)
        code, text = bash.wait(), (calls / "printed").read_text()
    assert code == 0, text
    return text


def _call(command, calls):
    folder, *arguments = _fields(calls / "arguments")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for variable in _fields(calls / "environment"):
            name, _, value = variable.partition("=")
            if name.startswith("KLEDGER_"):
                patch.setenv(name, value)
        code, out, err = command(arguments)
    (calls / "out").write_text(out)
    (calls / "err").write_text(err)
    return code


def _fields(path):
    return path.read_text().split("\0")[:-1]
