#pragma once

#include "tools/offline/chosen_launches.h"

namespace ptxemu {

// `replay --list`: each launch with its shape, its place on the host and the buffers that it used.
void print_launches(const ChosenLaunches& chosen, bool json);

}  // namespace ptxemu
