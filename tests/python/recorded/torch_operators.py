"""The operators whose CUDA kernels have no twin on the CPU, or behave otherwise."""

import contextlib

import torch
import torch.nn.functional as F
from show import noise, show
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.backends.cudnn.allow_tf32 = False
TOLERANCES = {torch.float32: 1e-4, torch.float16: 5e-3, torch.bfloat16: 4e-2}


def leaf(*shape, dtype=torch.float32):
    return torch.from_numpy(noise(*shape)).to("cuda", dtype).requires_grad_()


def check(name, result, *leaves):
    gradients = torch.autograd.grad(result, leaves, leaf(*result.shape, dtype=result.dtype)) if leaves else ()
    for index, each in enumerate((result, *gradients)):
        show(f"{name}-{index}-{each.dtype}", TOLERANCES[each.dtype], each)


def refuses(name, function):
    try:
        function()
        print(name, "runs")
    except RuntimeError:
        print(name, "raises")


for backend in SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION, None:
    q, k, v = (leaf(2, 4, 40, 64, dtype=torch.half) for _ in range(3))
    with sdpa_kernel(backend) if backend else contextlib.nullcontext():
        check(f"causal-{backend}", F.scaled_dot_product_attention(q, k, v, is_causal=True), q, k, v)
        check(f"scaled-{backend}", F.scaled_dot_product_attention(q[:, :, :9], k, v, scale=0.3), q, k, v)
q, k, v, bias = leaf(2, 4, 10, 16), leaf(2, 4, 13, 16), leaf(2, 4, 13, 8), leaf(2, 1, 10, 13)
check("biased", F.scaled_dot_product_attention(q, k, v, bias), q, k, v, bias)
check("masked-row", F.scaled_dot_product_attention(q, k, v, bias.detach() > 0.7), q, k, v)
check("oblong", F.scaled_dot_product_attention(q, k, v, is_causal=True), q, k, v)
q, k, v = (leaf(1, heads, 12, 32, dtype=torch.bfloat16) for heads in (8, 2, 2))
check("grouped", F.scaled_dot_product_attention(q, k, v, enable_gqa=True), q, k, v)

torch.manual_seed(0)
for layer in nn.LSTM(6, 5, 2, bidirectional=True), nn.GRU(6, 5, 2), nn.RNN(6, 5), nn.LSTM(6, 5, bias=False):
    x = leaf(7, 3, 6)
    check(f"{layer.mode}-{layer.bias}", layer.cuda()(x)[0], x, *layer.parameters())

for dtype in TOLERANCES:
    x, weight, shift = leaf(3, 8, 6, 8, dtype=dtype), leaf(8, dtype=dtype), leaf(8, dtype=dtype)
    mean, variance = torch.zeros_like(weight), torch.ones_like(weight)
    check(f"rms-{dtype}", F.rms_norm(x, (8,), weight), x, weight)
    check(f"layer-{dtype}", F.layer_norm(x, (8,), weight, shift), x, weight, shift)
    check(f"layer-mean-{dtype}", torch.native_layer_norm(x, (8,), weight, shift, 1e-5)[1])
    check(f"group-{dtype}", F.group_norm(x, 2, weight, shift), x, weight, shift)
    for trains in True, False:
        check(
            f"batch-{trains}-{dtype}",
            F.batch_norm(x, mean, variance, weight, shift, trains),
            x,
            weight,
            shift,
        )
    check(f"batch-variance-{dtype}", variance)
    check(f"softmax-{dtype}", x.softmax(1, dtype=torch.float32), x)
    kernel = leaf(8, 1, 3, 3, dtype=dtype)
    check(f"depthwise-{dtype}", F.conv2d(x, kernel, shift, groups=8), x, kernel, shift)
    print("channels-last", F.conv2d(x.to(memory_format=torch.channels_last), kernel, groups=8).stride())
    check(f"product-{dtype}", torch.mm(x.detach().view(-1, 8).T, x.detach().view(-1, 8), torch.float32))

a, b = (leaf(32, 48).detach().to(torch.float8_e4m3fn) for _ in range(2))
rows = leaf(32, 1).detach()
check("fp8", torch._scaled_mm(a, b.T, rows[0, 0], rows[4, 0], out_dtype=torch.bfloat16))
check("fp8-rows", torch._scaled_mm(a, b.T, rows, rows.T, out_dtype=torch.bfloat16))

for options in {"fused": True}, {"foreach": True}, {"capturable": True}:
    weights = [leaf(9, 4), leaf(5)]
    optimizer, scaler = torch.optim.AdamW(weights, 0.1, **options), torch.amp.GradScaler(init_scale=2.0**17)
    for _ in range(5):  # the first steps overflow
        optimizer.zero_grad()
        scaler.scale(sum(each.half().square().sum().float() for each in weights)).backward()
        scaler.step(optimizer)
        scaler.update()
    check(f"adam-{next(iter(options))}-{scaler.get_scale()}", weights[0])

square = leaf(6, 6)
check("solve", torch.linalg.solve(square + 4 * torch.eye(6, device="cuda"), square), square)
check("singular-values", torch.linalg.svdvals(square), square)
check("spectrum", torch.fft.rfft(leaf(4, 16, dtype=torch.half).detach()).to(torch.complex64).abs().half())
check("conjugate", (torch.complex(square, square.T).conj() @ torch.complex(square, square)).imag, square)
check("remainder", 7 % (square + 3) + square % 0.3)
refuses("two-devices", lambda: square + square.cpu())
refuses("host-number", lambda: square + torch.tensor(2.0))
refuses("host-indices", lambda: square[torch.tensor([1, 2])])
refuses("integer-product", lambda: square.long() @ square.long())
refuses("half-inverse", lambda: square.half().inverse())

model, batch, side = (
    nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)).cuda(),
    leaf(5, 4).detach(),
    torch.cuda.Stream(),
)
optimizer, graph = torch.optim.SGD(model.parameters(), 0.1), torch.cuda.CUDAGraph()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    model(batch).sum().backward()
torch.cuda.current_stream().wait_stream(side)
optimizer.zero_grad()
with torch.cuda.graph(graph):
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
for turn in range(3):
    batch.copy_(leaf(5, 4).detach())
    graph.replay()
    check(f"graph-{turn}", loss)

before = torch.cuda.memory_allocated()
held = torch.empty(1000, device="cuda")
print("allocated", torch.cuda.memory_allocated() - before)
refuses("too-much", lambda: torch.empty(1 << 40, device="cuda"))
