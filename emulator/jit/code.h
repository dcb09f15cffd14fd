#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "emulator/jit/abi.h"
#include "emulator/machine/memory/pages.h"

namespace ptxemu::jit {

// An image, mapped so that it can run.
class Code {
 public:
  // Null if the image is damaged, or the system forbids new code.
  static std::unique_ptr<Code> load(std::string_view image);

  Entry entry() const { return entry_; }

 private:
  Pages pages_;
  Entry entry_ = nullptr;
};

std::unique_ptr<Code> load_from_cache(const std::string& path);

}  // namespace ptxemu::jit
