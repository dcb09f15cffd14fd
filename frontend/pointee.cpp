#include "frontend/pointee.h"

#include <algorithm>

#include "support/text.h"

namespace ptxemu::ptx {
namespace {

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

}  // namespace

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

}  // namespace ptxemu::ptx
