"""Times Triton's kernels under ptxemu, against Triton's own interpreter. Run it with the frameworks' Python."""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def time_kernels(device: str, runs: int) -> dict[str, float]:
    sys.path.insert(0, str(ROOT / "tests/triton"))
    torch: Any = importlib.import_module("torch")
    kernels: Any = importlib.import_module("kernels")
    size, rows, width, count = 512, 1024, 1000, 1 << 20
    depth = (
        kernels.tl.constexpr(size) if device == "cpu" else size
    )  # its interpreter cannot loop up to a tensor
    a, b, c = (torch.randn(size, size).half().to(device) for _ in range(3))
    x, y, z = (torch.randn(count).to(device) for _ in range(3))
    launches: dict[str, Callable[[], object]] = {
        "matmul": lambda: kernels.matmul[size // 64, size // 64](a, b, c, size, size, depth, 64, 32),
        "softmax": lambda: kernels.softmax[(rows,)](x, y, width, 1024),
        "add": lambda: kernels.add[(count // 1024,)](x, y, z, count, 1024),
    }

    def seconds(launch: Callable[[], object]) -> float:
        start = time.perf_counter()
        launch()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    return {name: min(seconds(launch) for _ in range(runs)) for name, launch in launches.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu")
    parser.add_argument("--device", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.device:
        print(json.dumps(time_kernels(arguments.device, 100 if arguments.device == "cuda" else 3)))
        return

    def child(*prefix: str, device: str, **variables: str) -> Any:
        command = [*prefix, sys.executable, "-B", __file__, arguments.ptxemu, "--device", device]
        return json.loads(subprocess.check_output(command, env=os.environ | variables))

    theirs = child(device="cpu", TRITON_INTERPRET="1")
    ours = child(arguments.ptxemu, "run", "--threads", "1", "--", device="cuda")
    for name, seconds in ours.items():
        print(f"{name:<8}{1000 * seconds:8.2f} ms, and {1000 * theirs[name]:6.0f} ms interpreted")
    print(f"{geometric_mean(theirs[name] / ours[name] for name in ours):.0f} times as fast")


if __name__ == "__main__":
    main()
