#include "emulator/common/gpu_choice.h"

#include <algorithm>

namespace ptxemu {

const GpuModel& usual_gpu_for(const ptx::Target& target) {
  const auto found = std::ranges::find_if(
      all_gpus(), [&](const GpuModel* gpu) { return device_of(*gpu).takes_ptx(target); });
  return found != all_gpus().end() ? **found : kH100;
}

const GpuModel& usual_gpu_for(std::span<const fatbin::Bytes> fatbins) {
  std::vector<const GpuModel*> able(all_gpus().begin(), all_gpus().end());
  for (const fatbin::Bytes bytes : fatbins) {
    const auto entries = fatbin::list_entries(bytes);
    if (!entries || !fatbin::best_ptx(*entries)) continue;
    const auto lacks_code = [&](const GpuModel* gpu) {
      return !fatbin::has_code_for(*entries, device_of(*gpu));
    };
    if (std::ranges::none_of(all_gpus(), lacks_code)) continue;  // as with a library that serves them all
    if (!lacks_code(&kH100)) return kH100;
    std::erase_if(able, lacks_code);
  }
  return able.empty() ? kH100 : *able.front();
}

std::string advice_on(const ptx::Target& target, const GpuModel& gpu) {
  const GpuModel& other = usual_gpu_for(target);
  return &other != &gpu && device_of(other).takes_ptx(target) ? std::string("; try --gpu ") + other.key : "";
}

}  // namespace ptxemu
