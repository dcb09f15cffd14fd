// Defines a function of the driver's as the runtime's function that takes the same arguments.
#pragma once

#include <bit>
#include <boost/preprocessor/repetition/enum_trailing_params.hpp>
#include <type_traits>

#include "runtime/cudart/forwarding.h"
#include "runtime/driver/api.h"

namespace ptxemu::runtime::driver {

template <class To, class From>
To translate(From value) {
  if constexpr (std::is_convertible_v<From, To>) {
    return value;
  } else if constexpr (std::is_function_v<std::remove_pointer_t<From>>) {
    return reinterpret_cast<To>(value);
  } else if constexpr (std::is_pointer_v<From>) {
    static_assert(sizeof(std::remove_pointer_t<To>) == sizeof(std::remove_pointer_t<From>));
    return reinterpret_cast<To>(value);
  } else {
    return std::bit_cast<To>(value);
  }
}

template <class T>
bool names_default_stream(T argument) {
  if constexpr (std::is_same_v<T, CUstream>) return is_default_stream(argument);
  return false;
}

template <class... Parameters, class... Arguments>
CUresult call_twin(ApiName name, Needs needs, cudaError_t (*twin)(Parameters...), Arguments... arguments) {
  if ((names_default_stream(arguments) || ...)) needs = Needs::Context;
  return forward(name, needs, [&] { return twin(translate<Parameters>(arguments)...); });
}

}  // namespace ptxemu::runtime::driver

#define PTXEMU_TWIN(needs, function, twin, count)                                           \
  CUresult function(PARAMETERS_OF(function, count)) {                                       \
    return call_twin(__func__, needs, twin BOOST_PP_ENUM_TRAILING_PARAMS(count, argument)); \
  }

#define TWIN(function, twin, count) PTXEMU_TWIN(Needs::Initialization, function, twin, count)
#define TWIN_OF_HANDLE(function, twin, count) PTXEMU_TWIN(Needs::Handle, function, twin, count)
#define TWIN_IN_CONTEXT(function, twin, count) PTXEMU_TWIN(Needs::Context, function, twin, count)
