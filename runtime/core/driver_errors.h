// How the driver API tells a failure. It shares most numbers with the runtime, and no names.
#pragma once

#include "runtime/core/status.h"

namespace ptxemu::runtime {

Status as_driver_tells(Status status);      // the runtime tells apart some mistakes that the driver does not
const char* driver_name_of(Status status);  // "CUDA_ERROR_INVALID_VALUE"; null for any other number

}  // namespace ptxemu::runtime
