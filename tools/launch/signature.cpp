#include "tools/launch/signature.h"

#include <algorithm>

#include "frontend/pointee.h"
#include "support/text.h"

namespace ptxemu::launch {
namespace {

using ptx::Type;

// A `char*` may point to anything, so it is not here.
constexpr std::pair<std::string_view, Type> kNumberTypes[] = {
    {"bool", Type::U8},       {"short", Type::S16},          {"ushort", Type::U16},
    {"int", Type::S32},       {"uint", Type::U32},           {"long", Type::S64},
    {"ulong", Type::U64},     {"longlong", Type::S64},       {"ulonglong", Type::U64},
    {"float", Type::F32},     {"double", Type::F64},         {"__half", Type::F16},
    {"c10::Half", Type::F16}, {"__nv_bfloat16", Type::Bf16}, {"c10::BFloat16", Type::Bf16},
};

// Spelled as CUDA's vector types are: "unsigned long long const*" and "ulonglong2" are both "ulonglong".
Type number_type_of(std::string name) {
  for (const auto& [from, to] : {std::pair<std::string_view, const char*>{" const", ""},
                                 {" volatile", ""},
                                 {" restrict", ""},
                                 {"unsigned ", "u"},
                                 {"long long", "longlong"},
                                 {"*", ""}}) {
    if (const size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  const auto* found = std::ranges::find_if(kNumberTypes, [&](const auto& known) {
    return name.starts_with(known.first) &&
           (name == known.first ||
            (name.size() == known.first.size() + 1 && name.back() >= '1' && name.back() <= '4'));
  });
  return found != std::end(kNumberTypes) ? found->second : Type::None;
}

SourceParameter parameter_named(std::string text) {
  constexpr std::string_view kNumbaArray = "Array<";
  if (text.starts_with(kNumbaArray) && text.ends_with("aligned>")) {
    const Type number = number_type_of(text.substr(kNumbaArray.size(), text.find(',') - kNumbaArray.size()));
    return {std::move(text), number, true};
  }
  const Type number = number_type_of(text);
  const bool is_pointer = text.find('*') != std::string::npos;
  return {std::move(text), number, is_pointer};
}

}  // namespace

std::vector<SourceParameter> source_parameters(const std::string& mangled) {
  const std::string name = demangle(mangled);
  std::vector<SourceParameter> parameters;
  for (const std::string_view text : ptx::parameters_of(name)) {
    if (!text.empty()) parameters.push_back(parameter_named(std::string(text)));
  }
  return parameters;
}

bool may_pass_as(Type given, Type wanted) {
  if (given == wanted || given == Type::None || wanted == Type::None) return true;
  if (ptx::bits_of(given) != ptx::bits_of(wanted)) return false;
  // NumPy has no bf16, so 16-bit floats are often kept as their bits.
  const bool takes_integers = !ptx::is_float(wanted) || ptx::bits_of(wanted) == 16;
  return ptx::is_untyped(given) || ptx::is_untyped(wanted) || (!ptx::is_float(given) && takes_integers);
}

}  // namespace ptxemu::launch
