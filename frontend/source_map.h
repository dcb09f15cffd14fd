#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "frontend/module.h"

namespace ptxemu {

struct SourceFrame {
  std::string function;  // mangled; may be empty
  std::string file;      // empty without line information
  uint32_t line = 0;
  uint32_t column = 0;

  auto operator<=>(const SourceFrame&) const = default;

  static auto fields(auto& it) { return std::tie(it.function, it.file, it.line, it.column); }
};

// The instruction's own line, then each call that it was inlined through. Empty without a .loc.
std::vector<SourceFrame> inline_stack(const ptx::Module& module, const ptx::Function& function,
                                      const ptx::Instruction& instruction);

// The same for an instruction of the function's body, mended from the instructions before it. The compiler
// gives line 0 to code that it has moved or merged, and with -G it does not say where it inlined a header's
// function.
std::vector<SourceFrame> source_stack(const ptx::Module& module, const ptx::Function& function,
                                      const ptx::Instruction& instruction);

// In the environment, so that it holds for children, and users can set it for every command.
void add_library_path(const std::string& pattern);

// Whether a path lies among those, or the CUDA toolkit's, a compiler's, a framework's or the system's files,
// or is a stub of nvcc's.
bool is_library_file(std::string_view path);
bool is_package_file(std::string_view path);  // of something that pip has installed
bool is_script_file(std::string_view path);

// The innermost frame in the user's own code, or else in a package; else the outermost one that has a line,
// else null.
const SourceFrame* user_frame(const std::vector<SourceFrame>& stack);
std::optional<SourceFrame> user_frame(const ptx::Module& module, const ptx::Function& function,
                                      const ptx::Instruction& instruction);

}  // namespace ptxemu
