// ptxemu inspect: lists a file's kernels, and anything in it that cannot run.
#include <fmt/core.h>

#include "support/files.h"
#include "tools/command.h"
#include "tools/inspect/inspection.h"

namespace ptxemu {
namespace {

constexpr uint64_t kMostBytes = uint64_t{8} << 30;

constexpr std::string_view kUsage = R"(Usage: ptxemu inspect FILE [--json]

Lists the kernels of a program, library, object file, fatbin or PTX file, and each instruction, API call or
library in it that cannot run. Nothing is run. The status is 1 if there is any such thing.
)";

inspect::Inspection inspect_file(const std::string& path) {
  const auto contents = must(read_file(path, kMostBytes));
  inspect::Inspection inspection{path};
  if (auto read = inspect::inspect_device_code(std::as_bytes(std::span(contents)), inspection); !read) {
    throw CommandError("{}{}", read.error().where ? "" : path + ": ", to_string(read.error()));
  }
  if (const auto elf = ElfFile::open(path)) inspect::inspect_host_calls(*elf, inspection);
  return inspection;
}

int run(const std::vector<std::string>& words) {
  bool json = false;
  const Options options{switch_option("json", "print the same as JSON", json)};
  if (print_help_if_asked(kUsage, options, words)) return 0;
  const auto files = must(parse_options(options, words));
  if (files.size() != 1) throw CommandError("inspect takes one file");

  const auto inspection = inspect_file(files.front());
  fmt::print("{}", json ? to_json(inspection) : to_text(inspection));
  return inspection.obstacles.empty() ? 0 : 1;
}

}  // namespace

const Command kInspect{"inspect", "List a file's kernels, and anything in it that cannot run", run};

}  // namespace ptxemu
