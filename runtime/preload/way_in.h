// Whether we can get between a program or library and the CUDA runtime that it calls.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/elf_file.h"

namespace ptxemu {

// The functions named like CUDA's, if a file with these symbols has a copy of NVIDIA's runtime in it.
std::vector<ElfSymbol> runtime_entry_points(const std::vector<ElfSymbol>& symbols);

// Those of cuBLAS and its kin, if it has their static libraries in it.
std::vector<ElfSymbol> library_entry_points_in(const std::vector<ElfSymbol>& symbols);

int cuda_major_of(const std::vector<ElfSymbol>& entry_points);

// Why its device code is out of our reach, and the flag that would help.
std::optional<std::string> why_no_way_in(const ElfFile& file, const std::string& name);
std::optional<std::string> why_no_way_in(const void* code);  // for whatever has this address

// For a program only: what keeps us from loading into it at all.
std::optional<std::string> why_cannot_start(const ElfFile& file, const std::string& name);

}  // namespace ptxemu
