"""Made-up results with sizes."""

from pathlib import Path

from ledger import Declared


def add_table(book, path, rows, *, unit="us", harness="lab", gpu="NVIDIA H100"):
    """Each row is an operation, an implementation, M, N and a value."""
    lines = ["op,by,M,N,value", *(",".join(map(str, row)) for row in rows)]
    Path(path).write_text("\n".join(lines))
    columns = {"operation": "op", "implementation": "by", "axes": ["M", "N"], "value": "value"}
    constants = {"unit": unit, "gpu": gpu, "observed_at": "2026-01-01", "harness": harness}
    book.ingest(path, declared=Declared(mapping={"columns": columns, "constants": constants}))
