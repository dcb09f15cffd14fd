// The functions of CUDA's two APIs and of NVIDIA's libraries, and which of them this build has.
#pragma once

#include <span>
#include <string_view>

namespace ptxemu::inspect {

std::span<const std::string_view> runtime_functions();  // of CUDA 12 and 13
std::span<const std::string_view> driver_functions();
std::span<const std::string_view> library_functions();  // of all that have a stand-in

// A form for the per-thread default stream goes by the plain one.
std::string_view plain_form_of(std::string_view function);
bool is_implemented(std::string_view function);

}  // namespace ptxemu::inspect
