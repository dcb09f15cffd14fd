#include "tools/gpu/diff/elements.h"

#include <algorithm>
#include <cstring>

#include "emulator/machine/address_map.h"
#include "emulator/machine/float_format.h"
#include "support/text.h"

namespace ptxemu::gpu {
namespace {

using ptx::Type;

constexpr size_t kFirstFew = 5;
constexpr uint64_t kMostMapCells = 4096;

constexpr std::pair<std::string_view, Type> kPointees[] = {{"float", Type::F32},
                                                           {"double", Type::F64},
                                                           {"__half", Type::F16},
                                                           {"__nv_bfloat", Type::Bf16},
                                                           {"__nv_fp8_e4m", Type::E4m3},
                                                           {"__nv_fp8_e5m", Type::E5m2},
                                                           {"short", Type::S16},
                                                           {"unsigned short", Type::U16},
                                                           {"ushort", Type::U16},
                                                           {"int", Type::S32},
                                                           {"unsigned int", Type::U32},
                                                           {"uint", Type::U32},
                                                           {"long", Type::S64},
                                                           {"unsigned long", Type::U64},
                                                           {"long long", Type::S64},
                                                           {"unsigned long long", Type::U64},
                                                           {"bool", Type::U8}};

uint64_t bits_at(std::string_view bytes, size_t offset, size_t count) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + offset, std::min(count, bytes.size() - offset));
  return bits;
}

bool points_into_window(uint64_t word) { return word >= kSharedBase && word < kGlobalBase; }

// The types between a demangled function's last parentheses.
std::vector<std::string_view> parameters_of(std::string_view signature) {
  std::vector<std::string_view> parameters;
  if (!signature.ends_with(')')) return parameters;
  int depth = 0;
  for (size_t at = signature.size(), end = at - 1; at-- > 0;) {
    const char c = signature[at];
    depth += (c == ')' || c == '>') - (c == '(' || c == '<');
    if (depth != 0 && (depth != 1 || c != ',')) continue;
    const size_t start = at + (c == ',' ? 2 : 1);
    parameters.insert(parameters.begin(), signature.substr(start, end - start));
    end = at;
    if (depth == 0) break;
  }
  return parameters;
}

}  // namespace

uint64_t distance_between(Type type, uint64_t a, uint64_t b) {
  if (ptx::is_float(type)) {
    const numerics::Format format = FloatLayout(type).format;
    if (format.is_nan(a) || format.is_nan(b))
      return format.is_nan(a) == format.is_nan(b) ? 0 : kInfiniteDistance;
    if (format.is_negative(a) != format.is_negative(b)) return format.magnitude(a) + format.magnitude(b);
  } else if (ptx::is_signed(type)) {
    const uint64_t sign = uint64_t{1} << (ptx::bits_of(type) - 1);
    a ^= sign;
    b ^= sign;
  }
  return std::max(a, b) - std::min(a, b);
}

BufferDiff compare_elements(Type type, std::string_view emulator, std::string_view device,
                            std::optional<uint64_t> tolerance) {
  const size_t size = ptx::bits_of(type) / 8;
  BufferDiff diff{.bytes = emulator.size(), .type = type, .elements = (emulator.size() + size - 1) / size};
  if (emulator == device) return diff;
  ErrorMap& map = diff.map;
  map.elements_per_cell = (diff.elements + kMostMapCells - 1) / kMostMapCells;

  for (uint64_t index = 0; index < diff.elements; ++index) {
    ElementDiff element{index, bits_at(emulator, index * size, size), bits_at(device, index * size, size)};
    if (element.emulator == element.device || points_into_window(bits_at(emulator, index * size / 8 * 8, 8)))
      continue;
    element.distance = distance_between(type, element.emulator, element.device);
    if (!diff.worst || element.distance > diff.worst->distance) diff.worst = element;
    map.cells.resize((diff.elements + map.elements_per_cell - 1) / map.elements_per_cell);
    ErrorMap::Cell& cell = map.cells[index / map.elements_per_cell];
    cell = {cell.differing + 1, std::max(cell.worst_distance, element.distance)};

    if (tolerance && ptx::is_float(type) && element.distance <= *tolerance &&
        element.distance != kInfiniteDistance) {
      ++diff.tolerated;
    } else if (++diff.differing <= kFirstFew) {
      diff.first.push_back(element);
    }
  }
  return diff;
}

Type pointee_of(const std::string& mangled_kernel, size_t parameter) {
  const std::string signature = demangle(mangled_kernel);
  const std::vector<std::string_view> parameters = parameters_of(signature);
  if (parameter >= parameters.size() || std::ranges::count(parameters[parameter], '*') != 1)
    return Type::None;
  std::string_view name = parameters[parameter];
  for (const std::string_view end : {"*", " const", " volatile"}) name = name.substr(0, name.find(end));
  name = name.substr(0, name.find_last_not_of("0123456789") + 1);  // float4, __nv_bfloat162
  const auto* found = std::ranges::find(kPointees, name, &std::pair<std::string_view, Type>::first);
  return found != std::end(kPointees) ? found->second : Type::None;
}

}  // namespace ptxemu::gpu
