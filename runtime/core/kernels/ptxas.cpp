#include "runtime/core/kernels/ptxas.h"

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "emulator/common/gpu_choice.h"
#include "frontend/ptxas_options.h"
#include "frontend/resources.h"
#include "support/cache_folder.h"
#include "support/files.h"
#include "support/open_file.h"
#include "support/text.h"
#include "support/unseen_process.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kMostAnswerBytes = uint64_t{1} << 30;
constexpr std::string_view kGaveUp = "aborted due to errors";

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string find_ptxas() {
  if (const char* chosen = secure_getenv("PTXEMU_PTXAS")) return access(chosen, X_OK) == 0 ? chosen : "";
  std::istringstream folders(fmt::format("{}:{}/bin:{}/bin:/usr/local/cuda/bin", variable("PATH"),
                                         variable("CUDA_HOME"), variable("CUDA_PATH")));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (folder.starts_with('/') && access((folder + "/ptxas").c_str(), X_OK) == 0) return folder + "/ptxas";
  }
  return "";
}

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

struct Answer {
  std::string messages;
  std::string cubin;

  // As opposed to that of a ptxas that was killed, or ran out of memory.
  bool is_whole() const {
    return mentions(messages, kGaveUp) || mentions(messages, "Unresolved") ||
           !cubin::resources_in(cubin).kernels.empty();
  }
};

void keep(const std::string& path, const std::string& bytes) {
  const std::string partial = fmt::format("{}-{}", path, gettid());
  if (path.empty() || bytes.size() > largest_file_bytes()) return;
  std::error_code ignored;
  if (write_file(partial, bytes)) std::filesystem::rename(partial, path, ignored);
  std::filesystem::remove(partial, ignored);
}

std::optional<Answer> run_ptxas(std::vector<std::string> command, std::string_view text) {
  static const std::string& program = *new std::string(find_ptxas());
  struct stat status {};
  if (stat(program.c_str(), &status) != 0) return std::nullopt;
  command.insert(command.begin(), {program, "/dev/stdin", "-o", "/dev/fd/3"});

  const std::string cached = cache_path_for(
      fmt::format("{} {} {}\n{}", status.st_mtime, status.st_size, fmt::join(command, " "), text));
  if (const auto bytes = read_file(cached, kMostAnswerBytes);
      bytes && bytes->find('\0') != std::string::npos) {
    Answer answer{bytes->substr(0, bytes->find('\0')), bytes->substr(bytes->find('\0') + 1)};
    if (answer.is_whole()) return answer;
  }

  const int output = memfd_create("ptxemu-cubin", MFD_CLOEXEC);
  Answer answer{UnseenProcess(std::move(command), text, output).wait()};
  if (auto cubin = read_file(fmt::format("/dev/fd/{}", output), kMostAnswerBytes))
    answer.cubin = *std::move(cubin);
  close(output);
  if (answer.is_whole()) keep(cached, answer.messages + '\0' + answer.cubin);
  return answer;
}

}  // namespace

Result<std::string> assemble_kernel(const ptx::Module& module, std::string_view assembler_options,
                                    const std::string& kernel, const GpuModel& gpu) {
  // Like the driver, and unlike sm_90, sm_90a takes more than 48 KB of static shared memory.
  const ptx::Target own = ptx::target_of(module);
  const ptx::Target target = device_of(gpu).takes_ptx(own) ? device_of(gpu).own_target() : own;
  std::vector<std::string> arguments = options_that_shape_code(assembler_options);
  if (std::ranges::count(arguments, kCompileOnly) == 0) arguments.push_back("--entry=" + kernel);
  arguments.insert(arguments.end(), {"--gpu-name=" + target.name(), "--disable-warnings"});
  std::optional<Answer> answer = run_ptxas(std::move(arguments), module.text);
  if (!answer) return Error{ErrorKind::NotFound, {}, "no ptxas was found"};
  if (!answer->cubin.empty()) return std::move(answer->cubin);
  return Error{
      ErrorKind::BadInput, {}, "ptxas failed: " + answer->messages.substr(0, answer->messages.find('\n'))};
}

std::optional<std::string> objections_of_ptxas(std::string_view text, const GpuModel& gpu, bool for_linking) {
  // A mistake of our own at the end keeps it from generating code, and shows that it has read everything.
  constexpr std::string_view kMark = "ptxemu_end_of_input";
  const std::string marked = fmt::format("{}\n.entry {}_() {{ bra {}; }}\n", text, kMark, kMark);
  std::vector<std::string> arguments{"--gpu-name=" + device_of(gpu).own_target().name(),
                                     "--disable-warnings"};
  if (for_linking) arguments.emplace_back(kCompileOnly);
  const std::optional<Answer> answer = run_ptxas(std::move(arguments), marked);
  if (!answer || !answer->is_whole() || mentions(answer->messages, "Unsupported .version"))
    return std::nullopt;

  std::string objections;
  for (const std::string_view line : split_lines(answer->messages)) {
    if (mentions(line, kMark) || mentions(line, kGaveUp) ||
        !(mentions(line, "error") || mentions(line, "fatal")))
      continue;
    constexpr std::string_view kPrefix = "ptxas /dev/stdin, ";
    objections.append(objections.empty() ? "" : "\n")
        .append(line.substr(line.starts_with(kPrefix) ? kPrefix.size() : 0));
  }
  return objections;
}

}  // namespace ptxemu::runtime
