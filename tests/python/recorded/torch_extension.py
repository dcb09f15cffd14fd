"""A CUDA extension of PyTorch's, built as its manual says. It needs nvcc and ninja."""

import torch
from show import noise, show_bits
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <c10/cuda/CUDAStream.h>
__global__ void soften(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * tanhf(__logf(1 + __expf(in[i])));
}
torch::Tensor mish(torch::Tensor in) {
  auto out = torch::empty_like(in);
  soften<<<(in.numel() + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(in.data_ptr<float>(), out.data_ptr<float>(), in.numel());
  return out;
}
"""
extension = load_inline("mish_extension", "torch::Tensor mish(torch::Tensor in);", SOURCE, functions=["mish"])
show_bits("mish", extension.mish(torch.from_numpy(noise(10_000)).cuda() * 4))
