#include "emulator/fuse/fuse.h"

#include <algorithm>

#include "emulator/fuse/passes.h"

namespace ptxemu {
namespace {

using Pass = void (*)(const fuse::Analysis&, fuse::Editor&);

std::vector<InstructionOrigin> run(ptx::Function& function, std::vector<Pass> passes) {
  const auto is_f64 = [](const ptx::Instruction& instruction) {
    return instruction.type() == ptx::Type::F64;
  };
  const auto is_float = [](const ptx::Instruction& instruction) { return ptx::is_float(instruction.type()); };
  if (std::ranges::any_of(function.body, is_f64)) passes.push_back(fuse::order_operands);
  if (std::ranges::none_of(function.body, is_float)) passes.clear();

  fuse::Editor editor(function);
  std::optional<fuse::Analysis> code;
  for (const Pass pass : passes) {
    if (!code) code.emplace(function);
    pass(*code, editor);
    if (editor.apply()) code.reset();
  }
  return editor.take_origins();
}

// ptxas takes an option's value after a space or an equals sign, or, for -O, after nothing.
std::vector<std::string_view> words_of(std::string_view options) {
  std::vector<std::string_view> words;
  while (!options.empty()) {
    const bool is_level = options.starts_with("-O");
    const size_t length = is_level ? 2 : std::min(options.find_first_of(" \t="), options.size());
    if (length > 0) words.push_back(options.substr(0, length));
    options.remove_prefix(std::max<size_t>(length, 1));
  }
  return words;
}

// The word after the last appearance of an option, which is "" at the end.
std::optional<std::string_view> find_option(std::string_view options, std::string_view short_name,
                                            std::string_view long_name) {
  const std::vector<std::string_view> words = words_of(options);
  for (size_t index = words.size(); index-- > 0;) {
    if (words[index] == short_name || words[index] == long_name)
      return index + 1 < words.size() ? words[index + 1] : "";
  }
  return {};
}

}  // namespace

bool ptxas_optimizes(const ptx::Module& module, std::string_view assembler_options) {
  return std::ranges::count(module.targets, "debug") == 0 &&
         !find_option(assembler_options, "-g", "--device-debug") &&
         find_option(assembler_options, "-O", "--opt-level") != "0";
}

bool ptxas_fuses(const ptx::Module& module, std::string_view assembler_options) {
  return ptxas_optimizes(module, assembler_options) &&
         find_option(assembler_options, "-fmad", "--fmad") != "false";
}

std::vector<InstructionOrigin> fuse_products(ptx::Function& function) {
  return run(function, {fuse::simplify, fuse::unroll_loops, fuse::contract});
}

std::vector<InstructionOrigin> simplify_floats(ptx::Function& function) {
  return run(function, {fuse::simplify});
}

}  // namespace ptxemu
