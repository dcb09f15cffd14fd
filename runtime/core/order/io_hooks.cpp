#include "runtime/core/order/io_hooks.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <span>
#include <utility>

#include "runtime/preload/rebind.h"
#include "support/elf_file.h"

namespace ptxemu::runtime {
namespace {

// All these functions take integers and pointers only, in the six registers that x86-64 has for them.
using IoArguments = std::array<uint64_t, 6>;
using IoEntry = int64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

enum class IoShape : uint8_t {
  Bytes,         // file, buffer, bytes
  Vector,        // file, iovecs, count
  Message,       // file, msghdr
  Items,         // buffer, item's bytes, count
  CheckedItems,  // buffer, its capacity, item's bytes, count
};

struct IoFunction {
  const char* name;
  IoShape shape;
  bool fills;  // the buffer
};

// Those that end in _chk are what _FORTIFY_SOURCE calls. C++'s streams end in the others.
constexpr auto kIoFunctions = [] {
  using enum IoShape;
  return std::to_array<IoFunction>({{"read", Bytes, true},
                                    {"write", Bytes, false},
                                    {"pread", Bytes, true},
                                    {"pwrite", Bytes, false},
                                    {"pread64", Bytes, true},
                                    {"pwrite64", Bytes, false},
                                    {"recv", Bytes, true},
                                    {"send", Bytes, false},
                                    {"recvfrom", Bytes, true},
                                    {"sendto", Bytes, false},
                                    {"readv", Vector, true},
                                    {"writev", Vector, false},
                                    {"preadv", Vector, true},
                                    {"pwritev", Vector, false},
                                    {"preadv64", Vector, true},
                                    {"pwritev64", Vector, false},
                                    {"preadv2", Vector, true},
                                    {"pwritev2", Vector, false},
                                    {"preadv64v2", Vector, true},
                                    {"pwritev64v2", Vector, false},
                                    {"recvmsg", Message, true},
                                    {"sendmsg", Message, false},
                                    {"fread", Items, true},
                                    {"fwrite", Items, false},
                                    {"fread_unlocked", Items, true},
                                    {"fwrite_unlocked", Items, false},
                                    {"__read_chk", Bytes, true},
                                    {"__pread_chk", Bytes, true},
                                    {"__pread64_chk", Bytes, true},
                                    {"__recv_chk", Bytes, true},
                                    {"__recvfrom_chk", Bytes, true},
                                    {"__fread_chk", CheckedItems, true},
                                    {"__fread_unlocked_chk", CheckedItems, true}});
}();

HostGuard* lender = nullptr;
std::array<IoEntry, kIoFunctions.size()> io_originals{};

// Returns how many bytes each unit of the function's result stands for.
uint64_t borrow_buffers(HostGuard::Borrower& borrower, IoShape shape, const IoArguments& arguments) {
  const auto borrow_each = [&](const iovec* pieces, uint64_t count) {
    if (pieces == nullptr || count > IOV_MAX) return;  // the call will fail
    for (const iovec& piece : std::span(pieces, count))
      borrower.borrow(reinterpret_cast<uintptr_t>(piece.iov_base), piece.iov_len);
  };
  switch (shape) {
    case IoShape::Bytes: borrower.borrow(arguments[1], arguments[2]); break;
    case IoShape::Vector:
      borrow_each(reinterpret_cast<const iovec*>(arguments[1]), static_cast<uint32_t>(arguments[2]));
      break;
    case IoShape::Message:
      if (const auto* message = reinterpret_cast<const msghdr*>(arguments[1]))
        borrow_each(message->msg_iov, message->msg_iovlen);
      break;
    case IoShape::Items: borrower.borrow(arguments[0], arguments[1] * arguments[2]); return arguments[1];
    case IoShape::CheckedItems:
      borrower.borrow(arguments[0], arguments[2] * arguments[3]);
      return arguments[2];
  }
  return 1;
}

int64_t call_with_loans(size_t index, const IoArguments& arguments) {
  if (HostGuard::thread_is_device() || GuardMutex::is_held())
    return std::apply(io_originals[index], arguments);
  const IoFunction& function = kIoFunctions[index];
  HostGuard::Borrower borrower(*lender, function.fills);
  const uint64_t unit_bytes = borrow_buffers(borrower, function.shape, arguments);
  const int64_t result = std::apply(io_originals[index], arguments);
  const int saved_errno = errno;
  borrower.give_back(result > 0 ? result * unit_bytes : 0, function.name);
  errno = saved_errno;
  return result;
}

template <size_t... kIndex>
constexpr std::array<IoEntry, sizeof...(kIndex)> io_hooks_for(std::index_sequence<kIndex...> /*indices*/) {
  return {[](auto... arguments) { return call_with_loans(kIndex, {arguments...}); }...};
}

void hook_io_in(const link_map& library) {
  constexpr auto kHooks = io_hooks_for(std::make_index_sequence<kIoFunctions.size()>());
  const auto file = ElfFile::open(library.l_name);
  if (!file) return;
  const std::vector<ElfSymbol> symbols = file->dynamic_symbols();
  std::vector<Rebinding> rebindings;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const auto* function = std::ranges::find(kIoFunctions, symbols[i].name, &IoFunction::name);
    const size_t index = function - kIoFunctions.begin();
    if (function == kIoFunctions.end() || !symbols[i].defined || io_originals[index] != nullptr) continue;
    io_originals[index] = reinterpret_cast<IoEntry>(library.l_addr + symbols[i].address);
    rebindings.push_back({i, reinterpret_cast<void*>(kHooks[index])});
  }
  rebind(library, rebindings);
}

}  // namespace

void hook_io(HostGuard& guard) {
  lender = &guard;
  // A sanitizer's library stands in front of the C library, for most of these functions.
  for (void* scope : {RTLD_DEFAULT, dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD)}) {
    Dl_info info{};
    link_map* library = nullptr;
    if (dladdr1(dlsym(scope, "fwrite"), &info, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) != 0 &&
        library->l_name[0] != '\0')
      hook_io_in(*library);
  }
}

}  // namespace ptxemu::runtime
