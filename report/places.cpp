#include "report/places.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/text.h"

namespace ptxemu {
namespace {

bool is_library_function(const SourceFrame& frame) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"thrust::", "cub::", "cuda::", "std::", "Kokkos::", "cutlass::", "at::", "c10::", "__", "nvtx"});
  const std::string name = bare_name(demangle(frame.function));
  const bool api_template = name.starts_with("cuda") && name.size() > 4 && std::isupper(name[4]) != 0;
  return api_template ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

const SourceFrame* own_frame(const Place& place) {
  if (place.stack.empty()) return nullptr;
  // A function compiled without -g may be the user's, while a library further out has lines.
  const auto own = std::ranges::find_if(place.stack, [](const SourceFrame& frame) {
    return frame.line != 0 ? !is_library_file(frame.file) : !is_library_function(frame);
  });
  if (own != place.stack.end() && place.call && !is_package_file(own->file)) return &*own;
  const SourceFrame* with_line = user_frame(place.stack);
  return with_line != nullptr ? with_line : &place.stack.back();
}

bool has_source_line(const Place& place) {
  const SourceFrame* frame = own_frame(place);
  return frame != nullptr && frame->line != 0;
}

std::string file_and_line(const Place& place) {
  if (!has_source_line(place)) return fmt::format("{}:{}", place.ptx->module, place.ptx->line);
  return fmt::format("{}:{}", display_path(own_frame(place)->file), own_frame(place)->line);
}

std::string identity_of(const Place& place) {
  const SourceFrame* frame = own_frame(place);
  if (has_source_line(place)) return fmt::format("{}:{}", frame->file, frame->line);
  if (place.ptx) return fmt::format("{}:{}", place.ptx->module, place.ptx->line);
  return fmt::format("{} in {}", place.call ? place.call->api : "", frame != nullptr ? frame->function : "");
}

std::string display_path(const std::string& path) {
  std::error_code failed;
  const std::string folder = std::filesystem::current_path(failed).string() + "/";
  return !failed && path.starts_with(folder) ? path.substr(folder.size()) : path;
}

}  // namespace ptxemu
