"""Damaged MLPerf, KernelBench and NVBench files are read or refused, with no other error."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.faults.test_fuzz import damaged, reshaped, try_to_ingest
from tests.support import benchmarks as made

_OLD_STATE = {
    "device": 0,
    "axis_values": {"N": {"type": "int64", "value": "8"}},
    "summaries": {"Average GPU Time (Cold)": {"value": {"type": "float64", "value": "1e-6"}}},
}
DOCUMENTS = {
    "mlperf": [made.mlperf_row(), made.mlperf_row(Accelerator="AMD MI300X (x3)", version="v7")],
    "kernelbench": {
        "1": [made.sample(), made.sample(-1, False, cuda_error="bad")],
        "level1": {"1_Sum.py": made.statistics(2)},
    },
    "nvbench": made.nvbench(
        new=[made.state(axes=made.named_values("float64", N=0.5), samples="bin/0.bin")],
        old={"Device=0": _OLD_STATE},
    ),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
@given(data=st.data())
def test_benchmark_files(book, kind, data):
    sound = DOCUMENTS[kind]
    misshapen = reshaped(sound).map(lambda document: json.dumps(document).encode())
    content = data.draw(misshapen | damaged(json.dumps(sound, indent=1).encode()))
    options = {"format": data.draw(st.sampled_from([None, kind]))}
    try_to_ingest(book, content, made.declaring(options, implementation="a", observed_at=made.DATE))
