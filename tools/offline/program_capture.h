// For commands that work on a capture, and are given a program instead.
#pragma once

#include <string>
#include <vector>

#include "support/result.h"

namespace ptxemu {

class TemporaryFolder {
 public:
  TemporaryFolder();  // throws if it cannot be made
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string capture() const { return path_ + "/capture"; }

 private:
  std::string path_;
};

// Runs it on the emulator, unchecked. `options` are words for `ptxemu run`. To keep standard output clear for
// JSON, the program writes to standard error.
void capture_program(const std::string& folder, const std::vector<std::string>& options,
                     const std::vector<std::string>& command, bool keeps_output_clear);

}  // namespace ptxemu
