// The calls that a file's host code makes to CUDA and to NVIDIA's libraries.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <unordered_map>

#include "runtime/faces/libraries.h"
#include "runtime/preload/way_in.h"
#include "tools/inspect/entry_points.h"
#include "tools/inspect/inspection.h"

namespace ptxemu::inspect {
namespace {

constexpr size_t kMostNamesShown = 3;

// Their kernels are machine code, and they have no stand-in.
constexpr std::pair<std::string_view, std::string_view> kOtherLibraries[] = {
    {"nppi", "NPP"}, {"npps", "NPP"}, {"nvjpeg", "nvJPEG"}};

std::string_view library_lacking(std::string_view function) {
  if (const NvidiaLibrary* library = library_of(function))
    return std::ranges::count(library_functions(), function) != 0 && !is_implemented(function)
               ? library->title
               : "";
  for (const auto& [prefix, library] : kOtherLibraries) {
    if (has_prefix(function, prefix)) return library;
  }
  return {};
}

bool is_missing(std::string_view function) {
  if (!function.starts_with("cu") && !function.starts_with("__cuda")) return false;
  const bool is_cudas =
      std::ranges::count(runtime_functions(), function) + std::ranges::count(driver_functions(), function) !=
      0;
  return is_cudas && !is_implemented(function);
}

// A library that is linked in brings all its functions along. Those that count are the targets of an x86
// call, jump or lea, each of which ends in a 32-bit distance.
void add_targets(const ElfFile& file, const std::unordered_map<uint64_t, std::string_view>& functions,
                 std::set<std::string_view>& used) {
  const std::string_view code = file.contents(".text");
  const uint64_t start = file.address_of(".text");
  for (size_t at = 2; !functions.empty() && at + sizeof(int32_t) <= code.size(); ++at) {
    const auto before = [&](size_t back) { return static_cast<uint8_t>(code[at - back]); };
    if (before(1) != 0xe8 && before(1) != 0xe9 && (before(2) != 0x8d || (before(1) & 0xc7) != 5)) continue;
    int32_t distance = 0;
    std::memcpy(&distance, &code[at], sizeof distance);
    const auto target = functions.find(start + at + sizeof distance + distance);
    if (target != functions.end()) used.insert(target->second);
  }
}

}  // namespace

void inspect_host_calls(const ElfFile& file, Inspection& inspection) {
  const bool is_program = file.has_interpreter() || file.dynamic_symbols().empty();
  const bool is_object = file.address_of(".text") == 0;
  if (const auto why = is_object    ? std::nullopt
                       : is_program ? why_cannot_start(file, inspection.file)
                                    : why_no_way_in(file, inspection.file))
    inspection.obstacles.push_back({Obstacle::Kind::Program, inspection.file, *why});

  std::set<std::string_view> used;
  std::unordered_map<uint64_t, std::string_view> linked_in;
  for (const std::vector<ElfSymbol>& symbols : {file.dynamic_symbols(), file.symbols()}) {
    for (const ElfSymbol& symbol : symbols) {
      const std::string_view name = symbol.name.substr(0, symbol.name.find('@'));
      if (library_lacking(name).empty() && !is_missing(name)) continue;
      if (!symbol.defined) used.insert(name);
      if (symbol.defined && symbol.is_function && !is_object) linked_in[symbol.address] = name;
    }
  }
  add_targets(file, linked_in, used);

  std::map<std::string_view, std::vector<std::string_view>> by_library;
  for (const std::string_view name : used) {
    if (const std::string_view library = library_lacking(name); !library.empty()) {
      by_library[library].push_back(name);
    } else {
      const std::string plain(plain_form_of(name));
      inspection.obstacles.push_back({Obstacle::Kind::Call, plain, plain + " is not supported"});
    }
  }
  for (const auto& [library, names] : by_library) {
    const auto shown = std::span(names).first(std::min(names.size(), kMostNamesShown));
    const std::string more =
        shown.size() < names.size() ? fmt::format(" and {} more", names.size() - shown.size()) : "";
    inspection.obstacles.push_back({Obstacle::Kind::Library, std::string(library),
                                    fmt::format("this calls functions of {} that are not supported: {}{}",
                                                library, fmt::join(shown, ", "), more)});
  }
}

}  // namespace ptxemu::inspect
