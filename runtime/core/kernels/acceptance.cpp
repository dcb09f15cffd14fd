#include "runtime/core/kernels/acceptance.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/gpu_choice.h"
#include "emulator/common/launch_directives.h"
#include "emulator/isa/system_calls.h"
#include "emulator/model/occupancy.h"
#include "frontend/call_rules.h"
#include "frontend/parser.h"
#include "frontend/references.h"
#include "frontend/rules.h"
#include "runtime/core/environment.h"
#include "runtime/core/kernels/ptxas.h"
#include "support/out_of_memory.h"
#include "support/text.h"

namespace ptxemu::runtime {
namespace {

Failure invalid_ptx(std::string reason) { return {Status::InvalidPtx, std::move(reason)}; }

std::string at_line(const std::string& file, uint32_t line, std::string message) {
  return to_string(Error{ErrorKind::BadInput, SourcePos{file, line, 1}, std::move(message)});
}

bool is_missing(const ptx::Function& function) {
  return !function.defined && !function.alias_of && !isa::is_provided_by_device(function.name);
}

// From the functions that `is_root` picks, and from tables of functions.
std::optional<std::string> undefined_reference(const ptx::Module& module,
                                               bool (*is_root)(const ptx::Function&)) {
  std::vector<uint32_t> roots = ptx::functions_in_tables(module);
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    if (is_root(module.functions[index])) roots.push_back(index);
  }
  for (const uint32_t index : ptx::functions_named_from(module, std::move(roots))) {
    const ptx::Function& function = module.functions[index];
    if (is_missing(function))
      return at_line(module.name, function.line, "undefined reference to " + demangle(function.name));
  }
  return std::nullopt;
}

ApiResult<> check_characters(const PtxSource& source) {
  if (source.text.starts_with("\xEF\xBB\xBF"))
    return Failure{Status::InvalidImage,
                   source.name + " starts with a byte order mark, and not with .version"};
  const auto stranger = std::ranges::find_if(source.text, [](unsigned char it) { return it >= 0x80; });
  if (stranger == source.text.end()) return {};
  return invalid_ptx(at_line(source.name, 1 + std::count(source.text.begin(), stranger, '\n'),
                             "PTX must be ASCII, even in comments"));
}

ApiResult<> check_module(const ptx::Module& module, const JitOptions& options, Purpose purpose) {
  if (!ptx::is_released(ptx::version_of(module))) {
    return Failure{Status::UnsupportedPtxVersion,
                   fmt::format("{} has .version {}.{}, which a driver for CUDA 13.0 does not know",
                               module.name, module.version_major, module.version_minor)};
  }
  const ptx::Target target = ptx::target_of(module);
  const uint32_t wanted = options.architecture.value_or(visible_gpu().architecture);
  if (!ptx::Device{wanted}.takes_ptx(target)) {
    return invalid_ptx(fmt::format("{} has .target {}, which is {} sm_{}{}", module.name, target.name(),
                                   target.architecture > wanted ? "newer than" : "not for", wanted,
                                   advice_on(target, visible_gpu())));
  }
  if (const auto kept = ptx::check_rules(module); !kept) return invalid_ptx(to_string(kept.error()));
  if (const auto kept = ptx::check_calls(module, purpose == Purpose::Link); !kept)
    return invalid_ptx(to_string(kept.error()));
  if (std::ranges::count(module.targets, "debug") != 0 && module.sections.empty())
    return invalid_ptx(module.name + " has .target debug, and no debug information");
  if (options.is_contradictory) return invalid_ptx("debug information needs optimisation level 0");

  // A private function cannot come from elsewhere, so it must be defined even if nothing calls it.
  const auto lacking = std::ranges::find_if(module.functions, [](const ptx::Function& it) {
    return it.linkage == ptx::Linkage::Internal && is_missing(it);
  });
  if (lacking != module.functions.end())
    return invalid_ptx(
        at_line(module.name, lacking->line, demangle(lacking->name) + " is declared, and never defined"));
  if (purpose == Purpose::Link) return {};
  if (const auto fits = ptx::check_shared_bytes(module, visible_gpu().shared_bytes_per_block_opt_in()); !fits)
    return invalid_ptx(to_string(fits.error()));
  if (auto undefined = undefined_reference(module, [](const ptx::Function& it) { return it.defined; }))
    return invalid_ptx(*std::move(undefined));
  return {};
}

bool may_lack_registers(const ptx::Function& kernel) {
  const auto stated = kernel.directives.find("maxnreg");
  const uint64_t most = stated != kernel.directives.end() && !stated->second.empty()
                            ? stated->second.front()
                            : most_registers_for(threads_that_ptxas_provides_for(kernel).value_or(1));
  return ptx::registers_of_widest_instruction(kernel) > most;
}

std::optional<std::string> first_problem(const ptx::Module& module) {
  for (const ptx::Function& function : module.functions) {
    const auto bad = std::ranges::find(function.body, nullptr, &ptx::Instruction::form);
    if (bad != function.body.end()) return at_line(module.name, bad->line, bad->problem);
  }
  return std::nullopt;
}

}  // namespace

ApiResult<std::shared_ptr<const ptx::Module>> accept_text(const PtxSource& source, const JitOptions& options,
                                                          Purpose purpose) {
  if (auto plain = check_characters(source); !plain) return plain.error();
  auto module = ptx::parse_module(source.name, source.text);
  if (!module && module.error().kind == ErrorKind::OutOfMemory) exit_out_of_memory();
  if (module) {
    if (auto checked = check_module(**module, options, purpose); !checked) return checked.error();
  }

  // What we cannot read may be our own gap, and our table of forms is looser than ptxas. So it has the last
  // word.
  const std::optional<std::string> unreadable = module ? first_problem(**module) : to_string(module.error());
  const std::optional<std::string> objections =
      objections_of_ptxas(source.text, visible_gpu(), purpose == Purpose::Link);
  if (objections && !objections->empty())
    return invalid_ptx(unreadable.value_or(source.name + ", " + *objections));
  if (!module || (unreadable && !objections))
    return unsupported("cannot read the PTX: " + *unreadable, Status::InvalidPtx);
  if (const auto fits = check_register_bounds(**module, options.assembler_options, visible_gpu()); !fits)
    return invalid_ptx(to_string(fits.error()));
  return *std::move(module);
}

Result<void> check_register_bounds(const ptx::Module& module, std::string_view assembler_options,
                                   const GpuModel& gpu) {
  for (const ptx::Function& kernel : module.functions) {
    if (!kernel.is_kernel || !may_lack_registers(kernel)) continue;
    const Result<std::string> cubin = assemble_kernel(module, assembler_options, kernel.name, gpu);
    if (!cubin && cubin.error().message.find("register") != std::string::npos)
      return Error{ErrorKind::BadInput, SourcePos{module.name, kernel.line, 1}, cubin.error().message};
  }
  return {};
}

ApiResult<> LinkSymbols::add(const std::string& name, Known symbol) {
  const auto [entry, is_new] = known_.try_emplace(name, symbol);
  Known& earlier = entry->second;
  if (is_new) return {};
  if (earlier.is_defined && symbol.is_defined)
    return Failure{Status::InvalidSource, demangle(name) + " is defined twice"};
  if (!earlier.sizes.empty() && !symbol.sizes.empty() && earlier.sizes != symbol.sizes)
    return Failure{Status::InvalidSource, demangle(name) + " is declared with two different types"};
  earlier.is_defined |= symbol.is_defined;
  return {};
}

ApiResult<> LinkSymbols::add(const ptx::Module& module) {
  const auto is_strong = [](ptx::Linkage it) {
    return it == ptx::Linkage::Visible || it == ptx::Linkage::Extern;
  };
  for (const ptx::Variable& variable : module.variables) {
    if (!is_strong(variable.linkage)) continue;
    Known symbol{std::vector<uint64_t>(variable.bytes != 0 ? 1 : 0, variable.bytes),
                 variable.linkage == ptx::Linkage::Visible};
    if (auto added = add(variable.name, std::move(symbol)); !added) return added;
  }
  for (const ptx::Function& function : module.functions) {
    if (!is_strong(function.linkage)) continue;
    Known symbol{{function.results.size()}, function.defined};
    for (const auto* list : {&function.results, &function.parameters}) {
      for (const ptx::Operand& it : *list) {
        const ptx::Variable* variable = ptx::variable_of(module, function, it);
        symbol.sizes.push_back(variable != nullptr ? variable->bytes : ptx::bits_of(it.type) / 8);
      }
    }
    if (auto added = add(function.name, std::move(symbol)); !added) return added;
  }
  return {};
}

ApiResult<> accept_linked(const ptx::Module& module) {
  if (auto undefined = undefined_reference(module, [](const ptx::Function& it) { return it.is_kernel; }))
    return Failure{Status::InvalidSource, *std::move(undefined)};
  for (const ptx::Variable& variable : module.variables) {
    if (variable.linkage == ptx::Linkage::Extern && variable.space != ptx::Space::Shared)
      return Failure{Status::InvalidSource, "undefined reference to " + demangle(variable.name)};
  }
  Result<void> fits = ptx::check_shared_bytes(module, kSharedBytesPerBlock);
  if (fits) fits = ptx::check_rules(module);
  return fits ? ApiResult<>{} : Failure{Status::InvalidSource, to_string(fits.error())};
}

}  // namespace ptxemu::runtime
