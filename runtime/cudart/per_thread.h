// For entry points that are another one under a second name, or with the per-thread stream as their default.
#pragma once

#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <tuple>

#include "runtime/cudart/api.h"

namespace ptxemu::runtime {

template <size_t Index, class Code, class... Parameters>
std::tuple_element_t<Index, std::tuple<Parameters...>> parameter_of(Code (*)(Parameters...));

cudaError_t forward_call(bool is_per_thread, auto* function, auto... arguments) {
  bool& setting = ThreadState::get().default_stream_is_per_thread;
  setting = is_per_thread;
  const cudaError_t error = function(arguments...);
  setting = false;
  return error;
}

}  // namespace ptxemu::runtime

#define FORWARDED_PARAMETER(unused, index, function) \
  decltype(ptxemu::runtime::parameter_of<index>(function)) argument##index
#define FORWARD(name, function, count, is_per_thread)                                                     \
  PTXEMU_EXPORT cudaError_t name(BOOST_PP_ENUM(count, FORWARDED_PARAMETER, function)) {                   \
    return ptxemu::runtime::forward_call(is_per_thread, function, BOOST_PP_ENUM_PARAMS(count, argument)); \
  }
