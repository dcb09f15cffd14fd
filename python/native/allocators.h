// The functions that PyTorch and CuPy take for an allocator. Each goes to the runtime's ArrayCache.
#pragma once

#include "python/native/object.h"

namespace ptxemu::python {

Object allocator_functions(const Arguments& arguments);
Object offer_memory(const Arguments& arguments);
void drop_spent_tensors();  // that were offered, and whose allocations have gone
Object allocate_for_cupy(const Arguments& arguments);
Object free_for_cupy(const Arguments& arguments);
Object memory_figures(const Arguments& arguments);

}  // namespace ptxemu::python
