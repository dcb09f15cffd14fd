#include "frontend/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "frontend/forms/requirements.h"
#include "frontend/references.h"
#include "frontend/target.h"
#include "frontend/text.h"
#include "support/bits.h"
#include "support/text.h"

namespace ptxemu::ptx {
namespace {

constexpr uint64_t kMostConstantBytes = 65'536;
constexpr uint64_t kMostLocalBytes = 512 << 10;
constexpr uint64_t kMostParameterBytes = 32'764;
constexpr uint64_t kMostParameterBytesOfOld = 4352;
constexpr uint32_t kHopper = 90;  // what is specific to it, no later target has
constexpr Requirement kLargeParameters{81, 70};

std::string version_text(uint32_t version) { return fmt::format("{}.{}", version / 10, version % 10); }

std::string title_of(const Function& function) { return excerpt(demangle(function.name)); }

void append(uint64_t& end, const Variable& variable) {
  constexpr uint64_t kBeyondAllLimits = uint64_t{1} << 40;
  end =
      align_up<uint64_t>(end, std::max(variable.alignment, 1U)) + std::min(variable.bytes, kBeyondAllLimits);
}

Error error_at(const Module& module, uint32_t line, std::string message) {
  return {ErrorKind::BadInput, SourcePos{module.name, line, 1}, std::move(message)};
}

// Keeps the first rule that is broken.
class Checker {
 public:
  explicit Checker(const Module& module)
      : module_(module), version_(version_of(module)), target_(target_of(module)) {}

  Result<void> check() {
    check_header();
    for (const Function& function : module_.functions) {
      check_directives(function);
      check_sizes(function);
      for (const Instruction& instruction : function.body) check_form(instruction);
      for_each_operand(function, [&](const Instruction& instruction, const Operand& operand) {
        if (operand.kind != Operand::Kind::Special) return;
        require(requirement_of_special_register(operand.name), instruction.line,
                "%" + std::string(operand.name));
      });
    }
    check_constants();
    return broken_ ? *broken_ : Result<void>();
  }

 private:
  void fail(uint32_t line, std::string message) {
    if (!broken_) broken_ = error_at(module_, line, std::move(message));
  }

  void fail_at(std::string_view directive, std::string message) {
    const std::string_view text = module_.text;
    fail(1 + std::ranges::count(text.substr(0, text.find(directive)), '\n'), std::move(message));
  }

  bool has_target_for(const Requirement& needed) const {
    if (!needed.specific) return target_.architecture >= needed.architecture;
    return target_.suffix != 0 &&
           (needed.architecture == kHopper ? target_.architecture == needed.architecture
                                           : target_.architecture >= needed.architecture);
  }

  void require(const Requirement& needed, uint32_t line, std::string_view what) {
    if (!has_target_for(needed)) {
      const char* more = !needed.specific                 ? " or later"
                         : needed.architecture == kHopper ? "a"
                                                          : "a, or another like it";
      fail(line,
           fmt::format("{} needs .target sm_{}{}, not {}", what, needed.architecture, more, target_.name()));
    } else if (version_ < needed.version) {
      fail(line, fmt::format("{} needs .version {} or later, not {}", what, version_text(needed.version),
                             version_text(version_)));
    }
  }

  void check_header() {
    if (version_ <= kNewestVersion && !is_released(version_))
      fail_at(".version", fmt::format("there is no PTX {}.{}", module_.version_major, module_.version_minor));
    for (const std::string& name : module_.targets) {
      const std::optional<Target> target = target_named(name);
      if (target && target->architecture >= 100) continue;
      const std::optional<uint32_t> first = target ? first_version_of(*target) : std::nullopt;
      if (first && version_ < *first) {
        fail_at(".target", fmt::format("{} needs .version {} or later, not {}", name, version_text(*first),
                                       version_text(version_)));
      } else if (!first && !is_option(name)) {
        fail_at(".target", fmt::format("{} is no target, nor an option that this one has", excerpt(name)));
      }
    }
    if (target_.architecture == 0) fail_at(".target", ".target must name an architecture, such as sm_90");
    if (module_.address_bits != 64) fail_at(".address_size", "an H100 cannot run with 32-bit addresses");
  }

  bool is_option(std::string_view name) const {
    return name == "debug" || name == "texmode_unified" || name == "texmode_independent" ||
           (name == "map_f64_to_f32" && target_.architecture < 13);
  }

  void check_directives(const Function& function) {
    const auto has = [&](std::string_view name) { return function.directives.contains(name); };
    const auto refuse = [&](std::string_view what) {
      fail(function.line, fmt::format("{} cannot have {}", title_of(function), what));
    };
    for (const auto& [name, values] : function.directives) {
      require(requirement_of_directive(name), function.line, "." + name);
      if ((name.ends_with("ntid") || name == "maxnreg") && std::ranges::count(values, 0) != 0)
        refuse(fmt::format("a .{} of 0", name));
    }
    if (has("maxntid") && has("reqntid")) refuse("both .maxntid and .reqntid");
    if (has("maxclusterrank") && has("reqnctapercluster"))
      refuse("both .maxclusterrank and .reqnctapercluster");
    if (has("blocksareclusters") && !(has("reqntid") && has("reqnctapercluster")))
      refuse(".blocksareclusters without .reqntid and .reqnctapercluster");
    if (has("noreturn") && function.is_kernel) refuse(".noreturn, since it is a kernel");
  }

  void check_size(uint32_t line, std::string_view owner, uint64_t bytes, uint64_t most,
                  std::string_view what) {
    if (bytes > most)
      fail(line, fmt::format("{} has {} bytes of {}, and the limit is {}", owner, bytes, what, most));
  }

  void check_sizes(const Function& function) {
    for (const Variable& variable : function.variables) {
      if (variable.space == Space::Local)
        check_size(variable.line, excerpt(variable.name), variable.bytes, kMostLocalBytes, "local memory");
    }
    if (!function.is_kernel) return;
    uint64_t bytes = 0;
    for (const Operand& parameter : function.parameters) append(bytes, function.variables[parameter.index]);
    if (bytes <= kMostParameterBytesOfOld) return;
    check_size(function.line, title_of(function), bytes, kMostParameterBytes, "parameters");
    require(kLargeParameters, function.line,
            fmt::format("a kernel with over {} bytes of parameters", kMostParameterBytesOfOld));
  }

  void check_constants() {
    uint64_t bytes = 0;
    for (const Variable& variable : module_.variables) {
      if (variable.space != Space::Const || variable.linkage == Linkage::Extern) continue;
      append(bytes, variable);
      check_size(variable.line, "the module", bytes, kMostConstantBytes, "constant memory");
    }
  }

  void check_form(const Instruction& instruction) {
    if (instruction.form == nullptr ||
        !checked_.emplace(instruction.spelling.data(), instruction.form, instruction.operands.size()).second)
      return;
    if (module_.version_major == 1 && instruction.opcode == "mad") return;  // the parser has respelled it
    require(requirement_of(instruction), instruction.line, instruction.spelling);
    if (target_.architecture == 89 && requirement_of(instruction).architecture == 89)
      require({81}, instruction.line, instruction.spelling);  // FP8 came to sm_90 first
    const bool lacks_sync =
        (instruction.opcode == "shfl" || instruction.opcode == "vote") && !instruction.has("sync");
    if (lacks_sync && target_.architecture >= 70 && version_ >= 64)
      fail(instruction.line, fmt::format("{} needs .sync from sm_70 on", instruction.spelling));
  }

  const Module& module_;
  const uint32_t version_;
  const Target target_;
  std::set<std::tuple<const char*, const Form*, size_t>> checked_;
  std::optional<Error> broken_;
};

}  // namespace

Result<void> check_rules(const Module& module) { return Checker(module).check(); }

uint64_t registers_of_widest_instruction(const Function& function) {
  constexpr uint64_t kBesideAccumulators = 32;  // ptxas 13.0 takes 26
  uint64_t most = 0;
  for (const Instruction& it : function.body) {
    if (it.operands.empty()) continue;
    if (it.opcode == "wgmma") most = std::max(most, it.operands[0].elements.size() + kBesideAccumulators);
    if (it.opcode == "setmaxnreg" && it.has("dec")) most = std::max(most, it.operands[0].value);
  }
  return most;
}

Result<void> check_shared_bytes(const Module& module, uint64_t most) {
  // Most modules have less in all, and need no look at their kernels.
  uint64_t declared = 0;
  const auto add_shared = [&](const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) {
      if (variable.space == Space::Shared) append(declared, variable);
    }
  };
  add_shared(module.variables);
  for (const Function& function : module.functions) add_shared(function.variables);

  for (uint32_t index = 0; index < module.functions.size() && declared > most; ++index) {
    const Function& kernel = module.functions[index];
    if (!kernel.is_kernel) continue;
    std::set<const Variable*> used;
    uint64_t bytes = 0;
    for (const uint32_t callee : functions_named_from(module, {index})) {
      const Function& function = module.functions[callee];
      if (function.is_kernel && callee != index) continue;
      for_each_operand(function, [&](const Instruction&, const Operand& operand) {
        const Variable* variable = variable_of(module, function, operand);
        if (variable != nullptr && variable->space == Space::Shared && used.insert(variable).second)
          bytes += std::min(variable->bytes, most * 1024);
      });
    }
    if (bytes > most) {
      return error_at(module, kernel.line,
                      fmt::format("{} has {} bytes of shared memory, and the limit is {}", title_of(kernel),
                                  bytes, most));
    }
  }
  return {};
}

}  // namespace ptxemu::ptx
