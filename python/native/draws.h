// Fills a tensor with the random numbers that a grid of threads would draw, each from its own Philox
// sequence.
#pragma once

#include "python/native/object.h"

namespace ptxemu::python {

Object draw(const Arguments& arguments);

}  // namespace ptxemu::python
