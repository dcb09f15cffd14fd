#include "tools/offline/program_capture.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "emulator/capture/capture.h"
#include "report/publish.h"
#include "support/command_error.h"
#include "support/files.h"
#include "support/options.h"
#include "tools/child_process.h"

namespace ptxemu {

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "ptxemu-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw CommandError("cannot make {}: {}", path_, std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void capture_program(const std::string& folder, const std::vector<std::string>& options,
                     const std::vector<std::string>& command, bool keeps_output_clear) {
  std::vector<std::string> words{"ptxemu", "run", "--quiet", "--check=none", "--capture=" + folder};
  words.insert(words.end(), options.begin(), options.end());
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  const int output = dup(STDOUT_FILENO);
  if (keeps_output_clear) dup2(STDERR_FILENO, STDOUT_FILENO);
  const ProcessEnd end = run_to_end(installed_path("bin/ptxemu"), words);
  dup2(output, STDOUT_FILENO);
  close(output);

  if (end.status == kExitBadUsage && !capture::Capture::open(folder))
    throw CommandError("the program could not be captured");
  if (end.status != 0)
    print_note(fmt::format("on the emulator, {} ended with status {}", command.front(), end.status));
}

}  // namespace ptxemu
