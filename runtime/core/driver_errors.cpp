#include "runtime/core/driver_errors.h"

namespace ptxemu::runtime {

Status as_driver_tells(Status status) {
  if (status == Status::InvalidFunction) return Status::InvalidHandle;
  return status >= Status::InvalidConfiguration && status < Status::NoDevice ? Status::InvalidValue : status;
}

const char* driver_name_of(Status status) {
  switch (static_cast<int>(status)) {
#define DRIVER_ERROR(name, number) \
  case number:                     \
    return #name;
#include "driver_errors.inc"  // made by CMake from the toolkit's header
#undef DRIVER_ERROR
    default: return nullptr;
  }
}

}  // namespace ptxemu::runtime
