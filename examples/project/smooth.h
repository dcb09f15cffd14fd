#pragma once

#include <vector>

// The mean of each value and its two neighbours. The ends are repeated.
std::vector<float> smooth(const std::vector<float>& values);
