// Gives a loaded library's exported functions other addresses. Unlike a redirected function, the original can
// still be called.
#pragma once

#include <link.h>

#include <cstddef>
#include <vector>

namespace ptxemu {

struct Rebinding {
  size_t symbol = 0;  // its index in the dynamic symbol table
  void* target = nullptr;
};

// Both for later look-ups, and for the objects that are bound to them already.
void rebind(const link_map& library, const std::vector<Rebinding>& rebindings);

}  // namespace ptxemu
