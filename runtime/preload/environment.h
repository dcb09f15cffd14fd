// What a process needs in its environment to run on the emulator, beside the PTXEMU_ variables.
#pragma once

#include <string>
#include <vector>

namespace ptxemu {

// It goes at the front of a list that colons divide.
struct ListEntry {
  std::string variable;
  std::string value;
};

std::string preload_path();
std::vector<ListEntry> entries_for_emulation();

}  // namespace ptxemu
