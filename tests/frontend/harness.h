// What the frontend's tests share: parsing snippets, and running NVIDIA's tools as oracles.
#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::ptx {

inline constexpr const char* kPreamble = ".version 9.0\n.target sm_90\n.address_size 64\n";

std::string contents_of(const std::filesystem::path& path);

// Throws, and so fails the test, if the text does not parse.
std::shared_ptr<const Module> parse_or_throw(const std::string& text);
// "line:column: message", or "no error".
std::string error_of(const std::string& text);
// The problems of a module's instructions, a line each.
std::string problems_of(const Module& module);

// A kernel with a statement on each line. It has registers p and q (.pred), c, h, r, d and o (.b8 to .b128)
// and v (.v4.b32), the parameter a, and the arrays g (.global) and s (.shared).
std::string kernel_of(const std::vector<std::string>& statements, const std::string& target = "sm_90",
                      const std::string& version = "9.0");

// A line "input => expected" of a data file. Blank lines and those that start with # are left out.
struct Example {
  std::string input;
  std::string expected;
};
std::vector<Example> read_examples(const std::string& name);

// A temporary folder to run the toolkit's programs in.
class Workbench {
 public:
  Workbench();
  ~Workbench();
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;

  std::string read(const std::string& name) const { return contents_of(folder_ / name); }

  // These throw the program's messages if it fails.
  void nvcc(const std::string& arguments) const;
  std::string assemble(const std::string& ptx, const std::string& arguments = "") const;  // gives the cubin

  // The indices of the statements that ptxas objects to.
  std::set<size_t> refused(const std::vector<std::string>& statements, const std::string& target,
                           const std::string& version = "9.0") const;

 private:
  bool run(const std::string& command) const;

  std::filesystem::path folder_;
};

}  // namespace ptxemu::ptx
