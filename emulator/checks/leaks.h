// leak: memory that a program still owns when it ends.
#pragma once

#include <string_view>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/common/allocation.h"

namespace ptxemu {

// Only the host's API knows which allocations are the program's to free.
struct Ownership {
  std::vector<AllocationRef> unfreed;
  bool has_freed_any = false;
  std::string_view free_function = "cudaFree";
};

// A program that has freed nothing has left its memory to the exit. Then, unless `every_one`, only a place
// that allocated again and again is reported.
void report_leaks(Ownership owned, bool every_one, FindingSink& sink);

}  // namespace ptxemu
