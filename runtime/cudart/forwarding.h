// For an entry point that hands its arguments on. NVIDIA's header says what they are.
#pragma once

#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <cstddef>
#include <tuple>

namespace ptxemu::runtime {

template <std::size_t Index, class Code, class... Parameters>
std::tuple_element_t<Index, std::tuple<Parameters...>> parameter_of(Code (*)(Parameters...));

}  // namespace ptxemu::runtime

#define FORWARDED_PARAMETER(unused, index, function) \
  decltype(ptxemu::runtime::parameter_of<index>(function)) argument##index
#define PARAMETERS_OF(function, count) BOOST_PP_ENUM(count, FORWARDED_PARAMETER, function)
#define ARGUMENTS(count) BOOST_PP_ENUM_PARAMS(count, argument)
