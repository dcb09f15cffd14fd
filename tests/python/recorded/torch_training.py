"""Stock PyTorch: a transformer layer and a convolutional net train, and seeded random numbers repeat."""

import torch
from show import noise, show, show_bits
from torch import nn

torch.backends.cudnn.allow_tf32 = False
torch.manual_seed(0)
models = {
    "transformer": (nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True), noise(4, 16, 32)),
    "convolution": (
        nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.GELU(), nn.AvgPool2d(2)),
        noise(4, 3, 12, 12),
    ),
}
for name, (model, data) in models.items():
    model.cuda()
    batch = torch.from_numpy(data).pin_memory().to("cuda", non_blocking=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(3):
        optimizer.zero_grad()
        (model(batch) - 0.5).square().mean().backward()
        optimizer.step()
    show(name, 1e-4, model(batch))
    with torch.autocast("cuda", torch.bfloat16):
        show(f"{name}-bf16", 3e-2, model(batch))

torch.manual_seed(1234)
show_bits("rand", torch.rand(1000, device="cuda"))
show("randn", 1e-6, torch.randn(300_000, device="cuda"))
show_bits("randint", torch.randint(0, 1000, (5000,), device="cuda"))
