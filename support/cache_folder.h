#pragma once

#include <string>
#include <string_view>

namespace ptxemu {

// Where the result of compiling `input` is kept between runs. Empty if there is no cache.
std::string cache_path_for(std::string_view input);

}  // namespace ptxemu
