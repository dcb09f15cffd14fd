#include "tools/inspect/entry_points.h"

#include <algorithm>

namespace ptxemu::inspect {
namespace {

#define ENTRY_POINT(name) #name,
constexpr std::string_view kRuntime[] = {
#include "cudart_12.inc"
};
constexpr std::string_view kDriver[] = {
#include "driver.inc"
};
constexpr std::string_view kLibraries[] = {
#include "library_functions.inc"
};
constexpr std::string_view kImplemented[] = {
#include "implemented.inc"
};

}  // namespace

std::span<const std::string_view> runtime_functions() { return kRuntime; }
std::span<const std::string_view> driver_functions() { return kDriver; }

std::span<const std::string_view> library_functions() { return kLibraries; }

std::string_view plain_form_of(std::string_view function) {
  const bool is_per_thread = function.ends_with("_ptsz") || function.ends_with("_ptds");
  return is_per_thread ? function.substr(0, function.rfind('_')) : function;
}

bool is_implemented(std::string_view function) {
  return std::ranges::count(kImplemented, plain_form_of(function)) != 0;
}

}  // namespace ptxemu::inspect
