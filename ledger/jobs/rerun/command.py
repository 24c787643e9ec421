"""What a harness's command line says that it will read and write.

    sol-execbench [FOLDER] [--definition F] [--solution F] [--config F] [--output F] [--json]
    flashinfer-bench run --local FOLDER

Either may run inside `uv run`, a container or a script, so the program's name decides nothing.
"""

# A word may be too long for a path. For that `os.path` says no, where `Path` would raise.
# ruff: noqa: PTH110, PTH112, PTH113

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.files import read_small
from ledger.sources.values import clip

# SOL-ExecBench takes these from its problem's folder, unless an option names another file.
_IN_FOLDER = {
    "--definition": "definition.json",
    "--solution": "solution.json",
    "--config": "config.json",
}


class HarnessCommand:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._arguments = [part for word in words[1:] for part in _split(word)]
        self._folders = [Path(word) for word in self._arguments if os.path.isdir(word)]

    def has(self, *options: str) -> bool:
        return any(option in self._arguments for option in options)

    def problem_files(self) -> list[Path]:
        """The files and folders that may hold its definitions and solutions."""
        named = [Path(word) for word in self._arguments if word.endswith(".json")]
        own = [*self._files_for("--definition"), *self._files_for("--solution")]
        datasets = [f / name for f in self.datasets() for name in ("definitions", "solutions")]
        return [path for path in dict.fromkeys([*named, *own, *datasets]) if os.path.exists(path)]

    def datasets(self) -> list[Path]:
        """The folders that are laid out for FlashInfer-Bench."""
        return [folder for folder in self._folders if os.path.isdir(folder / "definitions")]

    def trace_files(self) -> list[Path]:
        """The files to which it may write traces, as far as they exist now."""
        appended = [p for f in self.datasets() for p in sorted((f / "traces").rglob("*.jsonl"))]
        named = [*self._values("--output"), *self._values("-o")]
        return [path for path in (*appended, *named) if os.path.isfile(path)]

    def notices(self, clocks: str | None) -> list[str]:
        """What changes the measurement, though no trace will show it."""
        configs = [path for path in self._files_for("--config") if os.path.isfile(path)]
        found = [config_notice(path) for path in configs]
        is_sol = any(Path(word).name == "sol-execbench" for word in self.words)
        checks_clocks = self.has("--lock-clocks") or any(map(_locks_clocks, configs))
        if is_sol and clocks == "locked" and not checks_clocks:
            found.append("the clocks were declared locked; add --lock-clocks to have that checked")
        if checks_clocks and clocks == "unlocked":
            found.append("the clocks were declared unlocked, but the harness required them locked")
        return found

    def _files_for(self, option: str) -> list[Path]:
        problems = [f for f in self._folders if os.path.isfile(f / "definition.json")]
        return self._values(option) or [folder / _IN_FOLDER[option] for folder in problems]

    def _values(self, option: str) -> list[Path]:
        """The last value of an option, which is the one that counts, if it was given."""
        pairs = zip(self._arguments, self._arguments[1:], strict=False)
        return [Path(value) for word, value in pairs if word == option][-1:]


def config_notice(path: Path) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in _settings(path).items())
    return (
        f"the harness takes settings from {path}"
        + (f" ({clip(settings)})" if settings else "")
        + (
            ". Traces do not record these, so remove it unless the run was measured with the same "
            "settings"
        )
    )


def _locks_clocks(config: Path) -> bool:
    return bool(_settings(config).get("lock_clocks"))


def _settings(config: Path) -> dict[str, object]:
    """Empty unless the file is a JSON object. The harness will say what is wrong with it."""
    with suppress(BadInput, ValueError):
        if isinstance(settings := orjson.loads(read_small(config, limits.MIB)), dict):
            return settings
    return {}


def _split(word: str) -> list[str]:
    """`--solution=a.json` is an option and its value. So is a script's `solution=a.json`."""
    return [word] if os.path.exists(word) else word.split("=", 1)
