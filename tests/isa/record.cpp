// Runs the forms of a file in recorded/ through the CUDA runtime. See docs/numerics.md.
//
//     record FILE           prints the file again, with the digests that the device gives
//     record FILE TEXT      prints every case of the forms whose code contains TEXT
#include <cuda_runtime_api.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <span>

#include "tests/isa/probe.h"

namespace ptxemu::probe {
namespace {

std::vector<uint64_t> run_on_device(const Form& form, const std::vector<uint64_t>& inputs) {
  const auto check = [&](cudaError_t status) {
    if (status == cudaSuccess) return;
    fmt::print(stderr, "record: {:?}: {}\n", form.code, cudaGetErrorString(status));
    std::exit(1);
  };
  std::vector<uint64_t> outputs(kCases * form.outputs.size());
  void* in = nullptr;
  void* out = nullptr;
  void* scratch = nullptr;
  check(cudaMalloc(&in, 8 * inputs.size() + 8));
  check(cudaMalloc(&out, 8 * outputs.size()));
  check(cudaMalloc(&scratch, kScratchBytes * kCases));
  check(cudaMemcpy(in, inputs.data(), 8 * inputs.size(), cudaMemcpyHostToDevice));
  check(cudaMemset(out, 0, 8 * outputs.size()));

  const std::string text = kernel_text(form);
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  void* arguments[] = {&in, &out, &scratch};
  check(cudaLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cudaLibraryGetKernel(&kernel, library, "probe"));
  check(cudaLaunchKernel(kernel, dim3(kCases / kBlock), dim3(kBlock), arguments, 0, nullptr));
  check(cudaMemcpy(outputs.data(), out, 8 * outputs.size(), cudaMemcpyDeviceToHost));

  check(cudaLibraryUnload(library));
  for (void* buffer : {in, out, scratch}) check(cudaFree(buffer));
  return outputs;
}

void print_cases(const Form& form) {
  const std::vector<uint64_t> inputs = make_inputs(form.inputs);
  const std::vector<uint64_t> outputs = run_on_device(form, inputs);
  for (size_t i = 0; i < kCases; ++i) {
    fmt::print("{} {:x} -> {:x}\n", form.code,
               fmt::join(std::span(inputs).subspan(i * form.inputs.size(), form.inputs.size()), " "),
               fmt::join(std::span(outputs).subspan(i * form.outputs.size(), form.outputs.size()), " "));
  }
}

}  // namespace
}  // namespace ptxemu::probe

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace ptxemu::probe;
  const std::vector<Recorded> all = argc == 2 || argc == 3 ? read_recorded(argv[1]) : std::vector<Recorded>();
  if (all.empty()) {
    fmt::print(stderr,
               "usage: record FILE [TEXT], where FILE has lines of digest, outputs, inputs and code\n");
    return 2;
  }
  for (const auto& [digest, form] : all) {
    if (argc == 2) {
      fmt::print("{}\n", to_line({digest_of(run_on_device(form, make_inputs(form.inputs))), form}));
    } else if (form.code.find(argv[2]) != std::string::npos) {
      print_cases(form);
    }
  }
}
