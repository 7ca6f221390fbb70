"""Sweeps on threads, on processes and on a Dask cluster."""

import csv
import io
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import warpglass

import warpglass as wg

N = 1 << 16
# With STRIDE 1 a warp reads 4 sectors, and with 33 it reads 32. STRIDE 2 skips the odd elements.
SOURCE = """
template <int BLOCK> __global__ void twice(const float *x, float *y) {
    static_assert(STRIDE > 0, "no stride");
    unsigned i = (blockIdx.x * BLOCK + threadIdx.x) * STRIDE % 65536;
    y[i] = 2 * x[i];
}
"""
X = np.arange(1, N + 1, dtype=np.float32)
TUNER = wg.Tuner(
    SOURCE,
    "twice<BLOCK>",
    {"STRIDE": [33, 1, 2, 0], "BLOCK": [256, 2048]},
    f"{N} / BLOCK",
    "BLOCK",
    (X, np.zeros_like(X)),
    restrict="BLOCK == 256 or STRIDE == 1",
    verify={"y": 2 * X},
)
VERDICTS = {(33, 256): None, (1, 256): None, (1, 2048): "LaunchError"}
VERDICTS |= {(2, 256): "WrongResult", (0, 256): "CompileError"}


class Counting(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)
        self.variants = set()

    def submit(self, function, *arguments):
        self.variants.add(tuple(arguments[-1].parameters.values()))
        return super().submit(function, *arguments)


def verdicts(sweep):
    return {tuple(row.parameters.values()): row.outcome.failure for row in sweep.rows}


def redone(tuner, file, **keywords):
    executor = Counting()
    tuner.run(file=file, executor=executor, **keywords)
    return executor.variants


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("sweep") / "twice.jsonl"
    return TUNER.run(file=file, executor=Counting()), file.read_bytes()


def test_failures_are_rows_and_the_coalesced_variant_wins(saved):
    sweep, _ = saved
    assert verdicts(sweep) == VERDICTS
    assert sweep.best().parameters == {"STRIDE": 1, "BLOCK": 256}
    # The median is 65,537, and 1e-4 of that covers the 4 that y[1] lacks.
    assert "y[3] is 0.0, not 8.0 (32,767 of 65,536 differ)" in str(sweep)
    assert not TUNER.args[1].any()


def test_variants_can_be_held_to_the_first():
    assert verdicts(replace(TUNER, verify=True).run(executor=Counting())) == VERDICTS


def test_a_sweep_that_was_cut_off_does_only_what_is_missing(saved, tmp_path):
    sweep, data = saved
    file = tmp_path / "cut.jsonl"
    file.write_bytes(data[:-20])
    missing = set(VERDICTS) - set(verdicts(wg.load_sweep(file)))
    assert len(missing) == 1 and redone(TUNER, file) == missing
    assert sorted(wg.load_sweep(file).rows, key=repr) == sorted(sweep.rows, key=repr)


def test_other_inputs_or_another_gpu_do_not_reuse_rows(saved, tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + saved[1].replace(b"\n", b"\r\n"))
    assert redone(TUNER, file) == set()
    assert redone(replace(TUNER, args=(X + 1, TUNER.args[1])), file, budget=1)
    assert redone(TUNER, file, gpus="h200", budget=1)
    assert redone(TUNER, file) == set()


def test_an_edited_header_does_not_reuse_rows(tmp_path):
    (tmp_path / "k.cu").write_text('#include "value.h"\n__global__ void k(int *y) { *y = VALUE; }')
    tuner = wg.Tuner(tmp_path / "k.cu", "k", {}, 1, 1, [np.zeros(1, np.int32)], verify={0: np.array([2])})
    found = []
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}")
        found += verdicts(tuner.run(file=tmp_path / "rows", executor=Counting())).values()
    assert found == ["WrongResult", None]


def test_another_kind_of_file_is_not_written_to(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("notes")
    with pytest.raises(wg.Error, match="not a warpglass sweep"):
        TUNER.run(file=file)
    assert file.read_text() == "notes"


def test_version_1_opens_whole():
    sweep = wg.load_sweep(Path(__file__).with_name("sweep-v1.jsonl"))
    assert verdicts(sweep) == VERDICTS
    assert (sweep.best().variant.grid, sweep.best().outcome.is_verified) == ((256,), True)


def test_a_local_process_may_die(saved):
    def kill_one(share):
        if share < 0.3:
            os.kill(multiprocessing.active_children()[0].pid, signal.SIGKILL)

    assert TUNER.run(executor=1, progress=kill_one).rows == saved[0].rows


def test_a_dask_worker_may_die(saved, tmp_path):
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        (first,) = client.run(os.getpid).values()

        def kill_it(share):
            if share < 0.3:
                os.kill(first, signal.SIGKILL)

        assert TUNER.run(executor=client.get_executor(pure=False), progress=kill_it).rows == saved[0].rows
        assert first not in client.run(os.getpid).values()

        (tmp_path / "twice.cu").write_text(SOURCE)
        launch = ["--kernel", "twice<256>", "--grid", 256, "--block", 256, "--arg", f"f32[{N}]=arange"]
        words = ["tune", "twice.cu", *launch, "--arg", f"f32[{N}]", "--param", "STRIDE=33,1,=2", "--verify"]
        done = warpglass(*words, "--scheduler", cluster.scheduler_address, "--csv", cwd=tmp_path)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["STRIDE"], row["failure"]) for row in rows] == [
        ("1", ""),
        ("33", ""),
        ("'=2", "CompileError"),
    ]
    shown = warpglass("tune", "--import", "twice.sweep.jsonl", "--plot", "plot.svg", cwd=tmp_path)
    assert "2 variants timed, results verified; 1 failed" in shown.stdout
    assert "STRIDE" in (tmp_path / "plot.svg").read_text()


def test_a_dry_run_counts_and_saves_nothing(tmp_path):
    (tmp_path / "k.cu").write_text("")
    space = ["--param", "X=1..200", "--param", "Y=1..200", "--restrict", "X * Y == 36", "--budget", 5]
    launch = ["--kernel", "k<X>", "--grid", "72 / X", "--block", "X, Y"]
    done = warpglass("tune", "k.cu", *space, *launch, "--dry-run", cwd=tmp_path)
    assert done.stdout.startswith("40,000 combinations, 9 allowed, 5 chosen: 5 trials.")
    assert os.listdir(tmp_path) == ["k.cu"]


def test_opencl_local_memory_follows_the_parameters(tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global int *x, local int *kept) { kept[get_local_id(0)] = x[get_global_id(0)];"
        "barrier(CLK_LOCAL_MEM_FENCE); x[get_global_id(0)] = kept[get_local_id(0) ^ 1]; }"
    )
    launch = ["--kernel", "k", "--grid", "256 / B", "--block", "B", "--arg", "i32[256]=arange"]
    launch += ["--arg", "local[B * 256]", "--param", "B=64,256", "--gpu", "hd5650m", "--gpu", "gtx460"]
    done = warpglass("tune", "k.cl", *launch, "--compiler", "clang", "--jobs", 1, "--csv", cwd=tmp_path)
    rows = {(row["gpu"], row["B"]): row for row in csv.DictReader(io.StringIO(done.stdout))}
    # Two work-groups of 16 KiB fill the 32 KiB of LDS: 2 of 32 wavefronts. Neither board has 64 KiB.
    assert float(rows["hd5650m", "64"]["occupancy"]) == 2 / 32
    assert rows["hd5650m", "256"]["failure"] == rows["gtx460", "256"]["failure"] == "LaunchError"


def test_the_compiler_and_the_route_reach_the_workers_and_the_digest(saved, tmp_path):
    (file := tmp_path / "twice.jsonl").write_bytes(saved[1])
    assert redone(replace(TUNER, route="ptx"), file, budget=1)
    for choice in ({"route": "sass"}, {"compiler": "nvidia", "language": "hip"}):
        (row,) = replace(TUNER, **choice).run("gtx460", budget=1, executor=Counting()).rows
        assert row.outcome.failure == "Unsupported"
