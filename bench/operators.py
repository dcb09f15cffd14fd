"""Times PyTorch on `cuda` under ptxemu, against the same script on `cpu` without it.

Usage: PYTHON operators.py PTXEMU [OPTIONS FOR RUN]. That Python needs torch and transformers.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def seconds(work: Callable[[], object], times: int, rounds: int = 5) -> float:
    def once() -> float:
        start = time.perf_counter()
        for _ in range(times):
            work()
        return (time.perf_counter() - start) / times

    work()
    return statistics.median(once() for _ in range(rounds))


def training_step(torch: Any, device: str, dtype: Any, tokens: tuple[int, int]) -> Callable[[], object]:
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(n_layer=6)).to(device).train()  # distilgpt2's shape
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    text = torch.randint(50257, tokens).to(device)

    def step() -> object:
        optimizer.zero_grad()
        with torch.autocast(device, dtype, enabled=dtype != torch.float32):
            loss = model(text, labels=text).loss
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def measure(device: str) -> dict[str, float]:
    import torch

    small, large = (torch.rand(count, device=device) for count in (16, 1 << 22))
    square, nans = small.view(4, 4), (large - 2).sqrt()
    masked = torch.rand(2048, 2048, device=device).masked_fill(
        torch.ones(2048, 2048, device=device).triu(1) > 0, -torch.inf
    )
    steps = [(torch.float32, (2, 64)), (torch.float32, (4, 256))]
    if torch.ops.mkldnn._is_mkldnn_bf16_supported():  # or else one step on `cpu` takes minutes
        steps.append((torch.bfloat16, (4, 256)))
    return {
        "x + y, 16 elements": seconds(lambda: small + small, 5000),
        "x.mul_(1), 16 elements": seconds(lambda: small.mul_(1), 5000),
        "x.sum(0), 16 elements": seconds(lambda: square.sum(0), 5000),
        "x @ y, 16 elements": seconds(lambda: square @ square, 5000),
        "x + y, 4M elements": seconds(lambda: large + large, 10),
        "x + y, 4M NaNs": seconds(lambda: nans + large, 3),
        "softmax, 4M elements, half -inf": seconds(lambda: (masked * 2).softmax(1), 3),
        **{
            f"training step, {dtype}, {tokens[0]} x {tokens[1]} tokens".replace("torch.", ""): seconds(
                training_step(torch, device, dtype, tokens), 1, 3
            )
            for dtype, tokens in steps
        },
    }


def main() -> None:
    if sys.argv[1] in ("cpu", "cuda"):
        print(json.dumps(measure(sys.argv[1])))
        return
    results = []
    for device, prefix in (("cpu", []), ("cuda", [sys.argv[1], "run", "--quiet", *sys.argv[2:], "--"])):

        def python(*words: str, prefix: list[str] = prefix) -> bytes:
            return subprocess.run(
                [*prefix, sys.executable, *words], stdout=subprocess.PIPE, check=True
            ).stdout

        results.append(
            {
                "import torch": seconds(lambda: python("-c", "import torch"), 1, 3),
                **json.loads(python(__file__, device)),
            }
        )
    print(f"{'':44}{'cpu, ms':>12}{'ptxemu, ms':>12}{'ratio':>8}")
    for name, native in results[0].items():
        print(f"{name:44}{native * 1e3:12.4f}{results[1][name] * 1e3:12.4f}{results[1][name] / native:8.2f}")


if __name__ == "__main__":
    main()
