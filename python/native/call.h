// One call of an operator, as the Python type Call. _native.pyi says what its methods do.
#pragma once

#include "python/native/object.h"

namespace ptxemu::python {

Object make_call_type();
Object begin_call(const Arguments& arguments);

}  // namespace ptxemu::python
