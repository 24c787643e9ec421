"""Mocks of the services that `sync` fetches, on loopback. Their rows are made up here."""

import json
import re
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

TABLE = {
    "columns": {
        "operation": "kernel",
        "implementation": "by",
        "axes": ["n"],
        "value": "us",
        "observed_at": "date",
    },
    "constants": {"unit": "us", "gpu": "NVIDIA H100"},
}
STACK = "v1.1"


def table(*rows):
    """Each row is an implementation, its microseconds, and perhaps a day."""
    lines = [f"add,{by},8,{us},2026-01-{day[0] if day else 1:02}" for by, us, *day in rows]
    return "\n".join(["kernel,by,n,us,date", *lines, ""]).encode()


def write_config(*sources, path="sync.toml"):
    usual = {"licence": "MIT", "credit": "The lab", "pause_seconds": 0}
    tables = ("".join(f"{k} = {_toml(v)}\n" for k, v in (usual | s).items()) for s in sources)
    Path(path).write_text("".join(f"[[source]]\n{each}\n" for each in tables))


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


def submission(number, ms=0.05, kernel=1, **changes):
    return {
        "id": number,
        "kernel_id": kernel,
        "kernel_name": f"{kernel:03}_scale",
        "gpu_type": "B200",
        "evaluation_stack_version": STACK,
        "submission_mode": "release",
        "status": "COMPLETED",
        "is_correct": True,
        "username": f"user {number}",
        "latency_ms": ms,
        "sol_score": 0.6,
        "submitted_at": "2026-08-01T10:00:00",
        "finished_at": "2026-08-01T10:05:00",
    } | changes


def flat_row(number, score=None, board="trimul"):
    return {
        "submission_id": number,
        "problem_name": board,
        "user_id": str(number),
        "user_name": f"user {number}",
        "file_name": "submission.py",
        "code": f"print({number})",
        "submission_time": "2026-04-07T01:45:33.394Z",
        "status": "succeeded",
        "score": score or number / 1000,
        "passed": True,
        "mode": "leaderboard",
        "runner": "H100",
    }


class Services:
    """Files, SOL-ExecBench under /sol and the dataset server under /hf, all on one host.

    `before` sees each request first, and returns True where it has answered.
    """

    def __init__(self, host):
        self.url, self.requests = host.url, host.requests
        host.intercept = lambda request: self.before(request) or self._answer(request)
        self.before = lambda request: False
        self.files, self.statuses = {}, []
        self.kernels, self.submissions, self.longest_list = [1], [], 100
        self.tables, self.extra = {"leaderboards": []}, {}  # `extra` goes into every JSON answer
        self.rows_that_fit = 100  # a longer page has cells cut short

    def file_source(self, name="lab", **settings):
        url = f"{self.url}/{name}.csv"
        return {"name": name, "kind": "url", "url": url, "declare": {"mapping": TABLE}} | settings

    def sol_source(self, **settings):
        where = {"name": "sol", "kind": "sol-execbench", "url": f"{self.url}/sol"}
        return where | {"stack_versions": [STACK]} | settings

    def gpumode_source(self, **settings):
        where = {"name": "gpumode", "kind": "gpumode", "url": f"{self.url}/hf"}
        return where | {"boards": {"trimul_submissions": ["trimul"]}} | settings

    def _answer(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if url.path.startswith("/sol/"):
            data = self._sol(url.path.split("/")[2:], query)
            body = data and json.dumps({"data": data} | self.extra).encode()
        elif url.path.startswith("/hf/"):
            if int(query["length"]) > 100:
                return request.answer(422, b'{"error": "length must not be greater than 100"}')
            body = json.dumps(self._page(query) | self.extra).encode()
        else:
            body = self.files.get(url.path[1:])
        if body is None:
            return request.answer(404, b'{"detail": "Not found"}')
        tag = f'"{sha256(body).hexdigest()}"'
        is_held = request.headers.get("If-None-Match") == tag
        self.statuses.append(304 if is_held else 200)
        return request.answer(304) if is_held else request.answer(200, body, ETag=tag)

    def _sol(self, path, query):
        match path:
            case ["kernels"]:
                return {"kernels": [{"id": n, "gpu_types": ["B200"]} for n in self.kernels]}
            case ["kernels", number]:
                tensor = {"shape": ["n"], "dtype": "bfloat16"}
                return {
                    "name": f"{int(number):03}_scale",
                    "axes": {"n": {"type": "var"}},
                    "inputs": {"x": tensor},
                    "outputs": {"y": tensor},
                    "gpu_types": ["B200"],
                    "workloads": [{"axes": {"n": 8 * int(number)}, "sol_ms": 0.01}],
                }
            case ["submissions"]:
                rows = [s for s in self.submissions if s["kernel_id"] == int(query["kernel_id"])]
                start, length = int(query["offset"]), min(int(query["limit"]), self.longest_list)
                return {"submissions": rows[start : start + length], "total": len(rows)}
            case ["leaderboard", "kernel", number, gpu] if STACK in query.values():
                shown = ("username", "latency_ms", "sol_score", "submitted_at")
                rows = [s for s in self.submissions if s["kernel_id"] == int(number)]
                return {
                    "kernel_name": f"{int(number):03}_scale",
                    "gpu_type": gpu,
                    "evaluation_stack_version": STACK,
                    "rankings": [
                        {"rank": rank, "submission_id": row["id"]} | {k: row[k] for k in shown}
                        for rank, row in enumerate(rows, 1)
                    ],
                }
        return None

    def _page(self, query):
        rows = self.tables[query["config"]]
        for term in query["where"].split(" AND ") if "where" in query else ():
            column, value = re.fullmatch(r'"(\w+)" = (.+)', term).groups()
            rows = [row for row in rows if row[column] == json.loads(value.replace("'", '"'))]
        if "orderby" in query:
            column = re.fullmatch(r'"(\w+)" ASC', query["orderby"])[1]
            rows = sorted(rows, key=lambda row: row[column])
        page = rows[int(query["offset"]) :][: int(query["length"])]
        cut = ["runner"] if len(page) > self.rows_that_fit else []
        return {
            "rows": [{"row": row, "truncated_cells": cut} for row in page],
            "num_rows_total": len(rows),
            "partial": False,
        }
