#include "tests/frontend/harness.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "frontend/parser.h"
#include "frontend/printer.h"

namespace ptxemu::ptx {
namespace {

constexpr size_t kFirstStatementLine = 6;

}  // namespace

std::string contents_of(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

std::shared_ptr<const Module> parse_or_throw(const std::string& text) {
  auto module = parse_module("test.ptx", text);
  if (!module) throw std::runtime_error(to_string(module.error()));
  return *module;
}

std::string error_of(const std::string& text) {
  const auto module = parse_module("", text);
  return module ? "no error" : to_string(module.error()).substr(1);
}

std::string problems_of(const Module& module) {
  std::string problems;
  for (const Function& function : module.functions) {
    for (const Instruction& instruction : function.body) {
      if (instruction.form != nullptr) continue;
      problems += print_instruction(module, function, instruction) + ": " + instruction.problem + "\n";
    }
  }
  return problems;
}

std::string kernel_of(const std::vector<std::string>& statements, const std::string& target,
                      const std::string& version) {
  std::string text = ".version " + version + "\n.target " + target +
                     (version < "2.3" ? "\n\n" : "\n.address_size 64\n") +
                     ".global .align 16 .u32 g[64]; .shared .align 16 .u32 s[64];\n"
                     ".entry k(.param .u64 a) { .reg .pred p, q; .reg .b8 c; .reg .b16 h; .reg .b32 r; "
                     ".reg .b64 d; .reg .b128 o; .reg .v4 .b32 v;\n";
  for (const std::string& statement : statements) text += statement + ";\n";
  return text + "}\n";
}

std::vector<Example> read_examples(const std::string& name) {
  std::vector<Example> examples;
  std::istringstream lines(contents_of(std::filesystem::path(TEST_DATA) / name));
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    const size_t arrow = line.find(" => ");
    if (arrow == std::string::npos) throw std::runtime_error("no arrow in: " + line);
    examples.push_back({line.substr(0, arrow), line.substr(arrow + 4)});
  }
  if (examples.empty()) throw std::runtime_error(name + " has no examples");
  return examples;
}

Workbench::Workbench() {
  std::string pattern = std::filesystem::temp_directory_path() / "ptxemu-frontend-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  folder_ = pattern;
}

Workbench::~Workbench() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

bool Workbench::run(const std::string& command) const {
  // NOLINTNEXTLINE(bugprone-command-processor): the tests write these commands themselves
  return std::system(("cd '" + folder_.string() + "' && " + command + " > log 2>&1").c_str()) == 0;
}

void Workbench::nvcc(const std::string& arguments) const {
  if (!run("'" NVCC "' " + arguments)) throw std::runtime_error(read("log"));
}

std::string Workbench::assemble(const std::string& ptx, const std::string& arguments) const {
  std::ofstream(folder_ / "in.ptx") << ptx;
  if (!run("'" PTXAS "' -arch=sm_90a in.ptx -o out.cubin " + arguments))
    throw std::runtime_error(read("log"));
  return read("out.cubin");
}

std::set<size_t> Workbench::refused(const std::vector<std::string>& statements, const std::string& target,
                                    const std::string& version) const {
  // A last statement that is wrong keeps ptxas from going on to generate code, and shows that it read them
  // all.
  std::vector<std::string> checked = statements;
  checked.emplace_back("mov.b32 r, p");
  std::ofstream(folder_ / "in.ptx") << kernel_of(checked, target, version);
  const std::string architecture =
      std::stoi(target.substr(3)) < 90 ? "sm_90" : target;  // the old ones are gone
  run("'" PTXAS "' -arch=" + architecture + " in.ptx -o out.cubin");

  std::set<size_t> indices;
  std::istringstream log(read("log"));
  for (std::string line; std::getline(log, line);) {
    const size_t at = line.find(", line ");
    if (at == std::string::npos || line.find("; error") == std::string::npos) continue;
    indices.insert(std::stoul(line.substr(at + 7)) - kFirstStatementLine);
  }
  if (indices.erase(statements.size()) == 0) {
    const std::string messages = read("log");
    throw std::runtime_error("ptxas stopped early: " +
                             messages.substr(messages.size() - std::min<size_t>(messages.size(), 300)));
  }
  return indices;
}

}  // namespace ptxemu::ptx
