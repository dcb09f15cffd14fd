// A new check, written with ptxemu's library: it finds sums that cancel nearly all of their digits.
//
//   nvcc -arch=sm_90 -lineinfo -ptx ../normalize.cu
//   cancellation normalize.ptx
#include <ptxemu/ptxemu.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

namespace api = ptxemu::api;

namespace {

float float_at(const api::Operand& operand, unsigned lane) {
  return std::bit_cast<float>(static_cast<uint32_t>(operand.bits[lane]));
}

class CancellationCheck final : public api::Listener {
 public:
  void on_step(const api::Step& step) override {
    const bool is_sum = step.opcode() == "add" || step.opcode() == "sub" || step.opcode() == "fma";
    if (!is_sum || step.results()[0].type != "f32") return;
    for (unsigned lane = 0; lane < 32; ++lane) {
      if ((step.lanes() >> lane & 1) == 0) continue;
      const float term = float_at(step.sources().back(), lane);
      const float sum = float_at(step.results()[0], lane);
      if (sum != 0 && std::abs(sum) < std::ldexp(std::abs(term), -kBitsLost)) report(step, lane, term, sum);
    }
  }

 private:
  static constexpr int kBitsLost = 20;  // of 24

  void report(const api::Step& step, unsigned lane, float term, float sum) {
    const auto [file, line] = step.location();
    if (!reported_.emplace(file, line).second) return;
    std::cout << file << ":" << line << ": in thread " << step.thread(lane).x << ", a term of " << term
              << " cancels to " << sum << "\n";
  }

  std::set<std::pair<std::string, uint32_t>> reported_;
};

}  // namespace

int main(int count, char** words) try {
  if (count != 2) throw std::runtime_error("usage: cancellation normalize.ptx");
  std::ostringstream ptx;
  ptx << std::ifstream(words[1]).rdbuf();

  api::Device device;
  CancellationCheck check;
  device.listen(check);
  device.load(words[1], ptx.str());

  // Two rows of 64 readings that vary a little: around 1, and around a large value.
  std::vector<float> table(2 * 64);
  for (size_t i = 0; i < table.size(); ++i)
    table[i] = (i < 64 ? 1 : 1013.25F) + 0.01F * static_cast<float>((i + 64) % 7);
  const api::Pointer on_device = device.allocate(table.size() * sizeof(float));
  device.upload(on_device, table.data(), table.size() * sizeof(float));
  const api::Pointer means = device.allocate(2 * sizeof(float));
  const api::Pointer deviations = device.allocate(2 * sizeof(float));

  const api::Outcome outcome = device.launch("measure", {.block = {2}}, {on_device, means, deviations});
  for (const api::Finding& finding : outcome.findings) std::cout << finding.text;  // of ptxemu's own checks
  float mean = 0;
  device.download(&mean, means, sizeof mean);
  std::cout << "the first row's mean is " << mean << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
