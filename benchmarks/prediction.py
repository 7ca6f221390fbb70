"""How close `predict` comes to the full model.

    python benchmarks/prediction.py [--gpu NAME] [WORKLOAD ...]

Each workload is taken at its first realistic size at which `predict` simulates under half of the launch.
One that has no such size, or more instructions there than --most, is left out.
"""

import argparse
import time
from statistics import mean

import warpglass as wg
from warpglass.workloads import WORKLOADS, Kind, Workload

INSTRUCTIONS = "smsp__inst_executed.sum"


def is_irregular(workload: Workload) -> bool:
    """By what the kernel is, not by what `predict` made of it: its blocks' work depends on data or place."""
    by_kind = workload.kind in (Kind.DIVERGENT, Kind.ATOMIC) or workload.spins
    return by_kind or workload.source.stem == "irregular" or "triangular" in workload.name


def compare(gpu: wg.GPU, workload: Workload, most: float) -> tuple[float, float] | None:
    """The error and the half-width of the interval, as shares."""
    module = gpu.compile(workload.source, options=workload.options)
    for size in workload.realistic_sizes:
        case = workload.prepare(size)
        kernel = workload.bind(module, case)
        launch = case.grid, case.block, case.args, case.shared_bytes
        started = time.process_time()
        estimate = kernel.predict(*launch)
        predicted = time.process_time()
        if estimate.metrics[INSTRUCTIONS] > most:
            return None
        if estimate.sample and estimate.sample.instructions < estimate.metrics[INSTRUCTIONS] / 2:
            error = estimate.cycles / kernel.profile(*launch, advise=False).cycles - 1
            print(
                f"{workload.name:24}{size:>10} {'irregular' if is_irregular(workload) else 'regular':10}"
                f"{error:+7.1%} (interval {estimate.sample.uncertainty:.0%}) on {estimate.sample.sms:3} SMs,"
                f" {predicted - started:.1f} s against {time.process_time() - predicted:.1f} s",
                flush=True,
            )
            return abs(error), estimate.sample.uncertainty
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD")
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--most", type=float, default=30e6, help="warp instructions (default: 30 million)")
    args = parser.parse_args()
    gpu = wg.GPU(args.gpu, threads=1)
    results: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for name in args.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        if workload.kind not in (Kind.TINY, Kind.TENSOR) and (result := compare(gpu, workload, args.most)):
            results[is_irregular(workload)].append(result)
    for irregular, goal in ((False, 0.03), (True, 0.10)):
        if errors := [error for error, _ in results[irregular]]:
            covered = sum(error <= interval for error, interval in results[irregular])
            print(
                f"{'Irregular' if irregular else 'Regular'}: {len(errors)} kernels, mean {mean(errors):.1%}, "
                f"worst {max(errors):.1%}; {sum(error <= goal for error in errors)} within {goal:.0%}, "
                f"{covered} within their interval."
            )


if __name__ == "__main__":
    main()
