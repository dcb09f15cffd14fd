// Traces and captures are compressed and have checksums, so changing their bytes at random tests only those.
// These change what is inside, and wrap it up again.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace ptxemu::fuzz {

// Nothing if the input's outer layer is broken.
std::optional<std::string> mutate_trace(std::string_view input, std::minstd_rand& random);
std::optional<std::string> mutate_capture(std::string_view input, std::minstd_rand& random);

}  // namespace ptxemu::fuzz
