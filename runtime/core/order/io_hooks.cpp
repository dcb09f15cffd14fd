#include "runtime/core/order/io_hooks.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <span>
#include <utility>

namespace ptxemu::runtime {
namespace {

enum class IoShape : uint8_t {
  Bytes,         // file, buffer, bytes
  Vector,        // file, iovecs, count
  Message,       // file, msghdr
  Items,         // buffer, item's bytes, count
  CheckedItems,  // buffer, its capacity, item's bytes, count
  // Of these we do not know which bytes they use, so they can give no finding.
  Pointers,  // any argument may be one
  Anywhere,  // or lead to others
  Later,     // and they are used after the call
  Numbered,  // syscall
};

struct IoFunction {
  const char* name;
  IoShape shape;
  bool fills = false;  // the buffer
};

// Those that end in _chk are what _FORTIFY_SOURCE calls. C++'s streams end in the others.
constexpr auto kIoFunctions = [] {
  using enum IoShape;
  // clang-format off
  return std::to_array<IoFunction>({
      {"read", Bytes, true}, {"write", Bytes, false}, {"pread", Bytes, true}, {"pwrite", Bytes, false},
      {"pread64", Bytes, true}, {"pwrite64", Bytes, false}, {"recv", Bytes, true},
      {"send", Bytes, false}, {"recvfrom", Bytes, true}, {"sendto", Bytes, false},
      {"readv", Vector, true}, {"writev", Vector, false}, {"preadv", Vector, true},
      {"pwritev", Vector, false}, {"preadv64", Vector, true}, {"pwritev64", Vector, false},
      {"preadv2", Vector, true}, {"pwritev2", Vector, false}, {"preadv64v2", Vector, true},
      {"pwritev64v2", Vector, false}, {"recvmsg", Message, true}, {"sendmsg", Message, false},
      {"fread", Items, true}, {"fwrite", Items, false}, {"fread_unlocked", Items, true},
      {"fwrite_unlocked", Items, false}, {"__read_chk", Bytes, true}, {"__pread_chk", Bytes, true},
      {"__pread64_chk", Bytes, true}, {"__recv_chk", Bytes, true}, {"__recvfrom_chk", Bytes, true},
      {"__fread_chk", CheckedItems, true}, {"__fread_unlocked_chk", CheckedItems, true},
      {"stat", Pointers}, {"fstat", Pointers}, {"lstat", Pointers}, {"fstatat", Pointers},
      {"stat64", Pointers}, {"fstat64", Pointers}, {"lstat64", Pointers}, {"fstatat64", Pointers},
      {"__xstat", Pointers}, {"__fxstat", Pointers}, {"__lxstat", Pointers}, {"__xstat64", Pointers},
      {"__fxstat64", Pointers}, {"__lxstat64", Pointers}, {"statx", Pointers}, {"statfs", Pointers},
      {"fstatfs", Pointers}, {"open", Pointers}, {"open64", Pointers}, {"openat", Pointers},
      {"openat64", Pointers}, {"fopen", Pointers}, {"fopen64", Pointers}, {"access", Pointers},
      {"mkdir", Pointers}, {"unlink", Pointers}, {"rename", Pointers}, {"chdir", Pointers},
      {"readlink", Pointers}, {"readlinkat", Pointers}, {"getcwd", Pointers}, {"getdents64", Pointers},
      {"getxattr", Pointers}, {"setxattr", Pointers}, {"getrandom", Pointers}, {"getentropy", Pointers},
      {"uname", Pointers}, {"sysinfo", Pointers}, {"times", Pointers}, {"getrusage", Pointers},
      {"getrlimit", Pointers}, {"nanosleep", Pointers}, {"clock_nanosleep", Pointers},
      {"sched_getaffinity", Pointers}, {"sched_setaffinity", Pointers}, {"pipe", Pointers},
      {"pipe2", Pointers}, {"socketpair", Pointers}, {"poll", Pointers}, {"ppoll", Pointers},
      {"select", Pointers}, {"pselect", Pointers}, {"epoll_wait", Pointers}, {"epoll_pwait", Pointers},
      {"epoll_ctl", Pointers}, {"wait", Pointers}, {"waitpid", Pointers}, {"wait4", Pointers},
      {"waitid", Pointers}, {"accept", Pointers}, {"accept4", Pointers}, {"bind", Pointers},
      {"connect", Pointers}, {"getsockopt", Pointers}, {"setsockopt", Pointers},
      {"getsockname", Pointers}, {"getpeername", Pointers}, {"sendfile", Pointers},
      {"sendfile64", Pointers}, {"splice", Pointers}, {"copy_file_range", Pointers},
      {"fcntl", Pointers}, {"fcntl64", Pointers}, {"prctl", Pointers}, {"mincore", Pointers},
      {"mlock", Pointers}, {"msync", Pointers}, {"mq_send", Pointers}, {"mq_receive", Pointers},
      {"msgsnd", Pointers}, {"msgrcv", Pointers}, {"semop", Pointers}, {"eventfd_read", Pointers},
      {"sigtimedwait", Pointers}, {"sigwaitinfo", Pointers}, {"puts", Pointers}, {"fputs", Pointers},
      {"fgets", Pointers}, {"ioctl", Anywhere}, {"sendmmsg", Anywhere}, {"recvmmsg", Anywhere},
      {"vmsplice", Anywhere}, {"process_vm_readv", Anywhere}, {"process_vm_writev", Anywhere},
      {"posix_spawn", Anywhere}, {"posix_spawnp", Anywhere}, {"aio_read", Later}, {"aio_write", Later},
      {"aio_read64", Later}, {"aio_write64", Later}, {"lio_listio", Later}, {"lio_listio64", Later},
      {"syscall", Numbered}});
  // clang-format on
}();

HostGuard* lender = nullptr;

// Returns how many bytes each unit of the function's result stands for.
uint64_t borrow_buffers(HostGuard::Borrower& borrower, IoShape shape, const HookArguments& arguments) {
  const auto borrow_each = [&](const iovec* pieces, uint64_t count) {
    if (pieces == nullptr || count > IOV_MAX) return;  // the call will fail
    for (const iovec& piece : std::span(pieces, count))
      borrower.borrow(reinterpret_cast<uintptr_t>(piece.iov_base), piece.iov_len);
  };
  if (shape == IoShape::Numbered) {
    const uint64_t number = arguments[0];
    shape = number == SYS_futex || number == SYS_gettid               ? IoShape::Pointers
            : number == SYS_io_submit || number == SYS_io_uring_enter ? IoShape::Later
                                                                      : IoShape::Anywhere;
  }
  switch (shape) {
    case IoShape::Later: lender->spare_neighbours(); break;
    case IoShape::Numbered:
    case IoShape::Anywhere: borrower.borrow_around({0, UINT64_MAX}); break;
    case IoShape::Pointers:
      for (const uint64_t argument : arguments) borrower.borrow_around({argument, argument + 1});
      break;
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

int64_t call_with_loans(size_t index, const HookArguments& arguments);
using IoHooks = HookTable<kIoFunctions, call_with_loans>;

int64_t call_with_loans(size_t index, const HookArguments& arguments) {
  if (HostGuard::thread_is_device() || GuardMutex::is_held()) return IoHooks::call_original(index, arguments);
  const IoFunction& function = kIoFunctions[index];
  // Threads may talk through a pipe, a socket or a futex.
  if (function.shape <= IoShape::Message || function.shape == IoShape::Numbered) end_epoch_unless_inside();
  const InsideRuntime inside;
  HostGuard::Borrower borrower(*lender, function.fills);
  const uint64_t unit_bytes = borrow_buffers(borrower, function.shape, arguments);
  const int64_t result = IoHooks::call_original(index, arguments);
  const int saved_errno = errno;
  borrower.give_back(result > 0 ? result * unit_bytes : 0, function.name);
  errno = saved_errno;
  return result;
}

}  // namespace

std::vector<Hook> io_hooks(HostGuard& guard) {
  lender = &guard;
  const auto hooks = IoHooks::hooks();
  return {hooks.begin(), hooks.end()};
}

}  // namespace ptxemu::runtime
