#include "fuzz/readers/readers.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "emulator/record/trace_file.h"
#include "frontend/images.h"
#include "frontend/parser.h"
#include "frontend/printer.h"
#include "replay/query/stats.h"
#include "replay/query/why.h"
#include "replay/replay.h"
#include "report/suppressions.h"
#include "support/files.h"
#include "tools/offline/npy.h"

namespace ptxemu::fuzz {
namespace {

// A file may rightly ask for more memory than a fuzzer is allowed.
constexpr uint64_t kDeviceBytes = 16 << 20;

struct ScratchFolder {
  ScratchFolder() {
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "ptxemu-fuzz-XXXXXX";
};

}  // namespace

std::string scratch_path(std::string_view name) {
  static const ScratchFolder folder;
  return folder.path + "/" + std::string(name);
}

std::string save(std::string_view name, std::string_view contents) {
  std::string path = scratch_path(name);
  std::filesystem::remove(path);  // some file systems flush a file that is truncated
  if (const auto written = write_file(path, contents); !written)
    throw std::runtime_error(written.error().message);
  return path;
}

std::string save_capture(std::string_view input) {
  const size_t second = std::min(input.find(capture::kMagic, 1), input.size());
  save(capture::kTimelineName, input.substr(0, second));
  save(capture::kBlobsName, input.substr(second));
  return scratch_path("");
}

bool ptx(std::string_view input) {
  const auto module = ptx::parse_module("input.ptx", std::string(input));
  if (!module) return false;
  ptx::print_module(**module);
  Emulator emulator({.threads = 1, .track_non_finite = true, .capacity_bytes = kDeviceBytes});
  const auto loaded = emulator.load(*module, "", nullptr);
  return loaded && std::ranges::all_of((*module)->functions, [&](const ptx::Function& function) {
           return !function.is_kernel || !function.defined || (*loaded)->kernel(function.name);
         });
}

bool fatbin(std::string_view input) {
  auto sources = ptx_in_image(std::as_bytes(std::span(input)), "input");
  return sources && link_sources(*std::move(sources));
}

bool trace(std::string_view input) {
  const auto file = trace::TraceFile::open(save("trace", input));
  if (!file || !trace::gather_stats(**file, {})) return false;
  const auto nan = trace::ValueQuery::parse("nan");
  const auto argument = trace::ElementName::parse("arg0:f32[1]");
  // A sound trace need not have either.
  static_cast<void>(trace::why_value(**file, {}, *nan, {}));
  static_cast<void>(trace::why_element(**file, {}, *argument, {}));
  return true;
}

// The kernels are not run, since one may rightly never end.
bool capture(std::string_view input) {
  const auto opened = capture::Capture::open(save_capture(input));
  if (!opened) return false;
  auto options = capture::options_of(*opened);
  if (!options) return false;
  options->capacity_bytes = kDeviceBytes;
  capture::Replayer replayer(*opened, *options);
  for (const capture::CapturedLaunch& launch : opened->launches()) {
    if (launch.module && (!replayer.prepare(launch) || !replayer.matches_capture(launch))) return false;
  }
  return static_cast<bool>(replayer.finish());
}

bool npy(std::string_view input) { return static_cast<bool>(read_npy(save("input.npy", input))); }

bool suppressions(std::string_view input) {
  const auto rules = parse_suppressions("input", input);
  if (!rules) return false;
  const Finding finding{
      .kind = FindingKind::Nan,
      .location = {.stack = {{"_ZN6solver5scaleIfEEvPT_i", "/src/solver/scale.cu", 42, 3}}}};
  for (const Suppression& rule : *rules) rule.matches(finding);
  return true;
}

}  // namespace ptxemu::fuzz
