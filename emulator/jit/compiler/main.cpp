// Reads LLVM's IR and writes an image. The argument, unless it is empty, is the image's file in the cache.
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "emulator/jit/compiler/compile.h"

namespace {

constexpr uint64_t kLargestCacheBytes = 256 << 20;

// Whoever started it may be gone long before it ends, and must not be kept waiting for a pipe or a terminal.
void detach() {
  closefrom(STDERR_FILENO + 1);
  setsid();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::ignore = nice(5);
}

void keep(llvm::StringRef image, const std::string& path) {
  const llvm::StringRef folder = llvm::sys::path::parent_path(path);
  auto file = llvm::sys::fs::TempFile::create(path + "-%%%%%%",
                                              llvm::sys::fs::owner_read | llvm::sys::fs::owner_write);
  if (!file) return llvm::consumeError(file.takeError());
  const bool whole = write(file->FD, image.data(), image.size()) == static_cast<ssize_t>(image.size());
  llvm::consumeError(whole ? file->keep(path) : file->discard());
  llvm::CachePruningPolicy policy;
  policy.MaxSizeBytes = kLargestCacheBytes;
  llvm::pruneCache(folder, policy);
}

}  // namespace

int main(int argc, char** argv) {
  detach();
  const auto text = llvm::MemoryBuffer::getSTDIN();
  if (argc != 2 || !text) {
    llvm::errs() << "ptxemu runs this program by itself\n";
    return 2;
  }
  llvm::Expected<std::string> image = ptxemu::jit::compile((*text)->getBuffer());
  if (!image) {
    llvm::errs() << llvm::toString(image.takeError()) << '\n';
    return 1;
  }
  if (*argv[1] != '\0') keep(*image, argv[1]);
  llvm::outs() << *image;
  llvm::outs().flush();
  llvm::outs().clear_error();  // nobody may be listening any more
  std::_Exit(0);               // a kernel is waiting for the pipe to close
}
