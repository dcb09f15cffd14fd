#include "frontend/mangled_names.h"

#include <algorithm>

#include "support/text.h"

namespace ptxemu::ptx {
namespace {

// A `char*` may point to anything, so it is not here.
constexpr std::pair<std::string_view, Type> kNumberTypes[] = {
    {"bool", Type::U8},
    {"short", Type::S16},
    {"ushort", Type::U16},
    {"int", Type::S32},
    {"uint", Type::U32},
    {"long", Type::S64},
    {"ulong", Type::U64},
    {"longlong", Type::S64},
    {"ulonglong", Type::U64},
    {"float", Type::F32},
    {"double", Type::F64},
    {"__half", Type::F16},
    {"c10::Half", Type::F16},
    {"__nv_bfloat16", Type::Bf16},
    {"c10::BFloat16", Type::Bf16},
    {"__nv_fp8_e4m3", Type::E4m3},
    {"__nv_fp8_e5m2", Type::E5m2},
};

// Spelled as CUDA's vector types are: "unsigned long long const*" and "ulonglong2" are both "ulonglong".
// Also how many numbers it has.
std::pair<Type, unsigned> number_type_of(std::string name) {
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
  if (found == std::end(kNumberTypes)) return {Type::None, 0};
  return {found->second, name == found->first ? 1 : name.back() - '0'};
}

SourceParameter parameter_named(std::string text) {
  constexpr std::string_view kNumbaArray = "Array<";
  if (text.starts_with(kNumbaArray) && text.ends_with("aligned>")) {
    const Type number =
        number_type_of(text.substr(kNumbaArray.size(), text.find(',') - kNumbaArray.size())).first;
    return {std::move(text), number, true};
  }
  const auto [number, count] = number_type_of(text);
  const bool is_pointer = text.find('*') != std::string::npos;
  return {std::move(text), number, is_pointer, is_pointer && count != 0 ? count * bits_of(number) / 8 : 0};
}

// The types between a demangled function's last parentheses.
std::vector<std::string_view> parameters_of(std::string_view signature) {
  std::vector<std::string_view> parameters;
  signature = signature.substr(0, signature.rfind(')') + 1);  // without a method's const
  if (signature.empty()) return parameters;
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

std::vector<SourceParameter> source_parameters(const std::string& mangled) {
  const std::string name = demangle_whole(mangled).value_or("");
  std::vector<SourceParameter> parameters;
  for (const std::string_view text : parameters_of(name)) {
    if (!text.empty()) parameters.push_back(parameter_named(std::string(text)));
  }
  return parameters;
}

Type pointee_of(const std::string& mangled, size_t parameter) {
  const std::vector<SourceParameter> all = source_parameters(mangled);
  return parameter < all.size() && all[parameter].text.find('*') != std::string::npos ? all[parameter].number
                                                                                      : Type::None;
}

std::string variable_name(const std::string& mangled) {
  const std::string name = demangle(mangled);
  const size_t scope = name.rfind(")::");
  return scope == std::string::npos ? name : name.substr(scope + 3);
}

}  // namespace ptxemu::ptx
