#include "emulator/common/script_array.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace ptxemu {
namespace {

// None in a gap between rows.
std::optional<std::vector<int64_t>> indices_of(const ScriptArray& array, uint64_t byte) {
  std::vector<std::pair<uint64_t, size_t>> steps;  // the size of each dimension's, largest first
  uint64_t lowest = array.address;
  for (size_t i = 0; i < std::min(array.shape.size(), array.strides.size()); ++i) {
    const int64_t stride = array.strides[i];
    if (array.shape[i] <= 1 || stride == 0) continue;
    steps.emplace_back(stride < 0 ? 0 - static_cast<uint64_t>(stride) : stride, i);
    if (stride < 0) lowest += (array.shape[i] - 1) * stride;
  }
  if (steps.empty() && !array.shape.empty() && array.shape.size() == array.strides.size())
    steps.emplace_back(std::max<uint64_t>(array.element_bytes, 1), array.shape.size() - 1);
  std::ranges::sort(steps, std::greater());

  std::vector<int64_t> indices(array.shape.size());
  __int128_t rest = static_cast<int64_t>(byte - lowest);
  for (const auto& [step, dimension] : steps) {
    const __int128_t index = (rest < 0 ? rest - step + 1 : rest) / step;
    if (index >= array.shape[dimension] && dimension != steps.front().second) return std::nullopt;
    rest -= index * step;
    indices[dimension] =
        static_cast<int64_t>(array.strides[dimension] < 0 ? array.shape[dimension] - 1 - index : index);
  }
  return rest >= 0 && rest < array.element_bytes ? std::optional(indices) : std::nullopt;
}

}  // namespace

ptx::Type ScriptArray::element_type() const {
  using enum ptx::Type;
  static constexpr auto kTypes =
      std::to_array<std::pair<std::string_view, ptx::Type>>({{"float32", F32},
                                                             {"bfloat16", Bf16},
                                                             {"float16", F16},
                                                             {"int64", S64},
                                                             {"float64", F64},
                                                             {"int32", S32},
                                                             {"int16", S16},
                                                             {"int8", S8},
                                                             {"uint64", U64},
                                                             {"uint32", U32},
                                                             {"uint16", U16},
                                                             {"uint8", U8},
                                                             {"bool", U8},
                                                             {"complex32", F16},
                                                             {"complex64", F32},
                                                             {"complex128", F64},
                                                             {"float8_e4m3fn", E4m3},
                                                             {"float8_e5m2", E5m2}});
  const auto* known = std::ranges::find(kTypes, dtype, &decltype(kTypes)::value_type::first);
  return known != kTypes.end() ? known->second : B8;
}

bool ScriptArray::holds(uint64_t byte) const {
  const auto indices = indices_of(*this, byte);
  return indices &&
         std::ranges::equal(*indices, shape, [](uint64_t index, uint64_t count) { return index < count; });
}

Result<uint64_t> ScriptArray::address_of(const std::string& name, const std::vector<int64_t>& indices) const {
  bool fits = indices.size() == shape.size() && indices.size() == strides.size();
  uint64_t at = address;
  for (size_t i = 0; fits && i < indices.size(); ++i) {
    const uint64_t index = indices[i] + (indices[i] < 0 ? shape[i] : 0);
    fits = index < shape[i];
    at += index * strides[i];
  }
  if (!fits)
    return Error{.message = fmt::format("{} has no element [{}]", text(name), fmt::join(indices, ", "))};
  return at;
}

std::string ScriptArray::text(const std::string& name) const {
  return fmt::format("{} ({}, shape ({}{}))", name, dtype, fmt::join(shape, ", "),
                     shape.size() == 1 ? "," : "");
}

std::string ScriptArray::element_text(const std::string& name, uint64_t byte) const {
  const auto indices = indices_of(*this, byte);
  if (!indices)
    return fmt::format("byte {} from the start of {}", static_cast<int64_t>(byte - address), text(name));
  return text(indices->empty() ? name : fmt::format("{}[{}]", name, fmt::join(*indices, ", ")));
}

const NamedArgument* argument_at(const std::vector<NamedArgument>& names, uint64_t parameter) {
  const auto found =
      std::ranges::find_if(names, [&](const NamedArgument& it) { return it.parameter == parameter; });
  return found != names.end() ? &*found : nullptr;
}

const ScriptArray* array_named(const std::vector<NamedArgument>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name, &NamedArgument::name);
  return found != names.end() && found->array ? &*found->array : nullptr;
}

}  // namespace ptxemu
