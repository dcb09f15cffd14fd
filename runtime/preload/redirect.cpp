#include "runtime/preload/redirect.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace ptxemu {
namespace {

struct [[gnu::packed]] FarJump {
  uint8_t opcode[6] = {0xFF, 0x25, 0, 0, 0, 0};  // jmp *0(%rip)
  void* target;
};

struct [[gnu::packed]] NearJump {
  uint8_t opcode = 0xE9;
  int32_t distance;
};

void write(std::byte* at, const auto& instruction) { std::memcpy(at, &instruction, sizeof instruction); }

Result<void> protect(const std::vector<Redirection>& redirections, int protection) {
  uintptr_t first = UINTPTR_MAX;
  uintptr_t end = 0;
  for (const Redirection& redirection : redirections) {
    const auto start = reinterpret_cast<uintptr_t>(redirection.function.data());
    first = std::min(first, start);
    end = std::max(end, start + redirection.function.size());
  }
  first -= first % sysconf(_SC_PAGESIZE);
  if (mprotect(reinterpret_cast<void*>(first), end - first, protection) == 0) return {};
  return Error{ErrorKind::System, {}, std::strerror(errno)};
}

}  // namespace

// A function that is too short for a far jump takes a near one to it. Those far jumps go in the body of the
// longest function, which is dead once its own entry is redirected.
Result<void> redirect(std::vector<Redirection> redirections) {
  // One that is shorter still can only return a constant.
  std::erase_if(redirections, [](const Redirection& one) { return one.function.size() < sizeof(NearJump); });
  if (redirections.empty()) return {};
  const auto length = [](const Redirection& one) { return one.function.size(); };
  std::span<std::byte> spare = std::ranges::max(redirections, {}, length).function;
  const size_t short_ones = std::ranges::count_if(
      redirections, [](size_t bytes) { return bytes < sizeof(FarJump); }, length);
  if (spare.size() < (short_ones + 1) * sizeof(FarJump)) {
    return Error{ErrorKind::Unsupported, {}, "its functions are too short"};
  }

  if (auto writable = protect(redirections, PROT_READ | PROT_WRITE | PROT_EXEC); !writable) return writable;
  for (const auto& [function, target] : redirections) {
    if (function.size() >= sizeof(FarJump)) {
      write(function.data(), FarJump{.target = target});
    } else {
      spare = spare.subspan(sizeof(FarJump));
      write(spare.data(), FarJump{.target = target});
      write(function.data(),
            NearJump{.distance = static_cast<int32_t>(spare.data() - function.data() - sizeof(NearJump))});
    }
  }
  return protect(redirections, PROT_READ | PROT_EXEC);
}

}  // namespace ptxemu
