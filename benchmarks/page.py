"""What detail and the page cost: CPU time to record and to render, the page's size, and its time to open.

python benchmarks/page.py [--picture docs/report.png]
"""

import argparse
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import warpglass as wg

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from report.browser import LAPTOP, VIEWS, new_tab, show  # noqa: E402

SOURCE = """
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

__global__ void sgemm(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int k = 0; k < n; k += 16) {
        left[y][x] = a[row * n + k + x];
        right[y][x] = b[(k + y) * n + column];
        __syncthreads();
        for (int i = 0; i < 16; ++i) sum += left[y][i] * right[i][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}
"""
# The kernel, its grid and block, its n, the elements of each array, and how often to time it.
LAUNCHES = {
    "add, 2,000 floats": ("add", 4, 512, 2000, 2000, 15),
    "add, 1 Mi floats": ("add", 4096, 256, 1 << 20, 1 << 20, 7),
    "SGEMM, 384 cubed": ("sgemm", (24, 24), (16, 16), 384, 384 * 384, 5),
    "add, 1 Mi blocks of 32": ("add", 1 << 20, 32, 1 << 25, 1 << 25, 1),
}


def cpu_seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def measure(kernel, grid, block, n, elements, repeats):
    """The best times of a profile without detail, with it, and of its page. Advice is left out of all."""
    args = (*(np.ones(elements, np.float32) for _ in range(3)), n)
    kernel.profile(1, block, args).to_html()
    profiles = []
    actions = (
        lambda: kernel.profile(grid, block, args, advise=False, detail=None),
        lambda: profiles.append(kernel.profile(grid, block, args, advise=False)),
        lambda: profiles[-1].to_html(),
    )
    times = np.min([[cpu_seconds(action) for action in actions] for _ in range(repeats)], axis=0)
    return profiles[-1], times


def open_seconds(tab, file):
    """Until the verdict is drawn, by the clock and in the page's CPU time. Then the worst view's."""
    tools = tab.context.new_cdp_session(tab)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    start = time.perf_counter()
    tab.goto(file.as_uri())
    tab.wait_for_selector("main")
    elapsed, marks = time.perf_counter() - start, [busy()]
    for view in VIEWS[1:]:
        show(tab, view)
        marks.append(busy())
    return elapsed, marks[0], np.diff(marks).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="only draw the README's picture")
    picture = parser.parse_args().picture
    module = wg.GPU("h100", threads=1).compile(SOURCE)
    with tempfile.TemporaryDirectory() as folder, new_tab() as tab:
        file = Path(folder, "page.html")
        if picture:
            name, *launch, _ = LAUNCHES["SGEMM, 384 cubed"]
            measure(module.kernel(name), *launch, 1)[0].to_html(file)
            tab.goto(f"{file.as_uri()}#cycles")
            tab.fill("[data-key=time]", "640")
            tab.click("[data-key=next-issue]")
            shot = tab.screenshot(clip={"x": 0, "y": 0, "width": LAPTOP["width"], "height": 724})
            Image.open(io.BytesIO(shot)).quantize(256).save(picture, optimize=True)
            return
        print("| Launch | Profile | Recording | Rendering | Page | Opens in | CPU to open | Slowest view |")
        print("|---|---|---|---|---|---|---|---|")
        for title, (name, *launch) in LAUNCHES.items():
            profile, (plain, recorded, rendering) = measure(module.kernel(name), *launch)
            size = len(profile.to_html(file).encode())
            tab.goto("about:blank")
            elapsed, opening, slowest = open_seconds(tab, file)
            print(
                f"| {title} | {1e3 * recorded:,.1f} ms | {1e3 * (recorded - plain):.1f} ms "
                f"| {1e3 * rendering:.1f} ms ({rendering / recorded:.1%}) | {size / 1e6:.2f} MB "
                f"| {elapsed:.2f} s | {opening:.2f} s | {slowest:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
