// Finds a file's modules as the runtime would, and lowers each kernel to see what stands in its way.
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "emulator/common/gpu_choice.h"
#include "emulator/emulator.h"
#include "frontend/call_rules.h"
#include "frontend/fatbin.h"
#include "frontend/images.h"
#include "frontend/parser.h"
#include "frontend/printer.h"
#include "frontend/resources.h"
#include "frontend/rules.h"
#include "support/bytes.h"
#include "tools/inspect/inspection.h"

namespace ptxemu::inspect {
namespace {

using Bytes = std::span<const std::byte>;

// A loaded module keeps every kernel that it has lowered, in several times the room of its PTX. So it is
// loaded afresh for each batch of them.
constexpr size_t kLeastBatch = 64;
constexpr size_t kMostBatches = 8;
constexpr size_t kInstructionsPerBatch = 4;  // of the mean function, since a load visits each

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

// A cubin has a section of constants for each kernel, named after it.
void add_kernels_of_cubin(std::string_view cubin, std::vector<std::string>& kernels) {
  constexpr std::string_view kPrefix("\0.nv.constant0.", 15);
  std::set<std::string> known(kernels.begin(), kernels.end());
  for (size_t at = cubin.find(kPrefix); at != std::string_view::npos; at = cubin.find(kPrefix, at)) {
    at += kPrefix.size();
    const auto [name, is_new] = known.emplace(cubin.substr(at, cubin.find('\0', at) - at));
    if (is_new) kernels.push_back(*name);
  }
}

std::string type_of(const ptx::Variable& parameter) {
  std::string type(ptx::name_of(parameter.type));
  for (const uint64_t count : parameter.dimensions) type += fmt::format("[{}]", count);
  return type;
}

class DeviceCode {
 public:
  explicit DeviceCode(Inspection& inspection) : inspection_(inspection) {}

  // Relocatable fatbins are linked into one module.
  Result<void> add_fatbins(std::span<const Bytes> fatbins) {
    gpu_ = &usual_gpu_for(fatbins);
    ModuleSummary summary;
    std::vector<PtxSource> sources;
    for (const Bytes bytes : fatbins) {
      const auto entries = fatbin::list_entries(bytes);
      if (!entries) return entries.error();
      if (const auto best = fatbin::best_ptx(*entries); !best) {
        if (auto added = add_machine_code(*entries, best.error()); !added) return added;
        continue;
      }
      auto found = ptx_in_image(bytes, "", device_of(*gpu_));
      if (!found && found.error().kind == ErrorKind::Unsupported) continue;  // the device runtime's own
      if (!found) return found.error();
      for (const fatbin::Entry& entry : *entries) add_once(summary.targets, fatbin::architecture_name(entry));
      std::ranges::move(*found, std::back_inserter(sources));
    }
    if (!sources.empty()) add_ptx(std::move(summary), std::move(sources));
    return {};
  }

  Result<void> add_image(Bytes file) {
    auto sources = ptx_in_image(file, inspection_.file);
    if (!sources && sources.error().kind != ErrorKind::Unsupported) return sources.error();
    if (!sources) {
      std::vector<std::string> kernels;
      add_kernels_of_cubin(as_text(file), kernels);
      add_unreadable({inspection_.file}, std::move(kernels), sources.error());
    } else if (sources->size() == 1 && sources->front().name == inspection_.file) {
      // A PTX file that does not parse is bad input, where a module in a program is only an obstacle.
      const auto module = ptx::parse_module(inspection_.file, std::move(sources->front().text));
      if (!module) return module.error();
      Result<void> kept = ptx::check_rules(**module);
      if (kept) kept = ptx::check_calls(**module, false);
      if (!kept) {
        add_unreadable({inspection_.file}, {}, kept.error());
        return {};
      }
      gpu_ = &usual_gpu_for(ptx::target_of(**module));
      add_module(
          {.name = inspection_.file, .note = remark_on_target(ptx::target_of(**module), device_of(*gpu_))},
          *module);
    } else {
      add_ptx({}, std::move(*sources));
    }
    return {};
  }

 private:
  Result<void> add_machine_code(std::span<const fatbin::Entry> entries, const Error& why) {
    ModuleSummary summary{fmt::format("fatbin {}", inspection_.modules.size() + 1)};
    std::vector<std::string> kernels;
    for (const fatbin::Entry& entry : entries) {
      add_once(summary.targets, fatbin::architecture_name(entry));
      if (!entry.identifier.empty()) summary.name = entry.identifier;
      if (entry.kind != fatbin::Kind::Cubin) continue;
      const auto cubin = fatbin::extract(entry);
      if (!cubin) return cubin.error();
      add_kernels_of_cubin(*cubin, kernels);
    }
    // nvcc links an empty fatbin into every program.
    if (!kernels.empty()) add_unreadable(std::move(summary), std::move(kernels), why);
    return {};
  }

  void add_unreadable(ModuleSummary summary, std::vector<std::string> kernels, const Error& why) {
    for (const std::string& name : kernels)
      inspection_.kernels.push_back({.name = name, .module = inspection_.modules.size(), .can_run = false});
    inspection_.obstacles.push_back({.kind = Obstacle::Kind::Module,
                                     .name = summary.name,
                                     .message = to_string(why),
                                     .kernels = std::move(kernels)});
    inspection_.modules.push_back(std::move(summary));
  }

  void add_ptx(ModuleSummary summary, std::vector<PtxSource> sources) {
    summary.name = sources.front().name;
    auto linked = link_sources(std::move(sources));
    if (!linked) return add_unreadable(std::move(summary), {}, linked.error());
    summary.name = linked->name;
    summary.note = linked->remark;
    const auto module = ptx::parse_module(linked->name, std::move(linked->text));
    if (!module) return add_unreadable(std::move(summary), {}, module.error());
    resources_ = cubin::resources_in(linked->machine_code);
    add_module(std::move(summary), *module);
  }

  void add_module(ModuleSummary summary, const std::shared_ptr<const ptx::Module>& module) {
    summary.ptx_version = fmt::format("{}.{}", module->version_major, module->version_minor);
    if (!module->targets.empty()) summary.ptx_target = module->targets.front();
    summary.has_line_info = module->locations.size() > 1;
    std::vector<std::string> kernels;
    size_t instructions = 0;
    for (const ptx::Function& function : module->functions) {
      instructions += function.body.size();
      if (function.is_kernel && function.defined) kernels.push_back(function.name);
    }

    by_position_.clear();
    const size_t batches = std::clamp<size_t>(
        instructions / (module->functions.size() + 1) / kInstructionsPerBatch, 1, kMostBatches);
    const size_t batch = std::max(kLeastBatch, kernels.size() / batches + 1);
    for (size_t first = 0; first == 0 || first < kernels.size(); first += batch) {
      Emulator emulator({.threads = 1, .fusion = Fusion::Off, .gpu = gpu_});
      const auto loaded = emulator.load(module, "", nullptr);
      if (!loaded) return add_unreadable(std::move(summary), std::move(kernels), loaded.error());
      for (size_t i = first; i < std::min(first + batch, kernels.size()); ++i)
        add_kernel(**loaded, kernels[i]);
    }
    inspection_.modules.push_back(std::move(summary));
  }

  void add_kernel(LoadedModule& loaded, const std::string& name) {
    KernelSummary& summary =
        inspection_.kernels.emplace_back(KernelSummary{name, inspection_.modules.size()});
    const Result<const Kernel*> kernel = loaded.kernel(name);
    if (!kernel) {
      summary.can_run = false;
      inspection_.obstacles.push_back({.kind = Obstacle::Kind::Module,
                                       .name = loaded.source().name,
                                       .message = to_string(kernel.error()),
                                       .kernels = {name}});
      return;
    }
    const Program& program = *(*kernel)->program;
    const ptx::Function& function = *(*kernel)->function;
    for (const Placement& parameter : program.parameters)
      summary.parameters.push_back({type_of(*parameter.variable), parameter.address, parameter.bytes});
    summary.shared_bytes = (*kernel)->static_shared_bytes;
    summary.local_bytes = (*kernel)->local_bytes;
    if (const auto declared = resources_.kernels.find(name); declared != resources_.kernels.end()) {
      summary.registers = declared->second.registers;
      summary.local_bytes = declared->second.local_bytes;
    }
    const auto first =
        std::ranges::find_if(function.body, [](const ptx::Instruction& each) { return each.location != 0; });
    if (first != function.body.end()) summary.location = user_frame(loaded.source(), function, *first);

    for (const Routine& routine : program.routines) {
      for (const OpInfo& info : routine.infos) {
        if (info.problem.empty()) continue;
        summary.can_run = false;
        std::vector<std::string>& stopped = obstacle_at(loaded.source(), info).kernels;
        if (stopped.empty() || stopped.back() != name) stopped.push_back(name);
      }
    }
  }

  // A function that several kernels call is listed once.
  Obstacle& obstacle_at(const ptx::Module& module, const OpInfo& info) {
    const ptx::Instruction& instruction = *info.instruction;
    const auto [entry, is_new] =
        by_position_.try_emplace({instruction.line, instruction.column}, inspection_.obstacles.size());
    if (is_new) {
      inspection_.obstacles.push_back(
          {Obstacle::Kind::Instruction, ptx::print_mnemonic(instruction), info.problem,
           user_frame(module, *info.function, instruction),
           PtxPlace{module.name, instruction.line,
                    ptx::print_instruction(module, *info.function, instruction)}});
    }
    return inspection_.obstacles[entry->second];
  }

  Inspection& inspection_;
  const GpuModel* gpu_ = &kH100;                                 // that a run of this code would be
  cubin::Resources resources_;                                   // of the module at hand
  std::map<std::pair<uint32_t, uint32_t>, size_t> by_position_;  // the obstacles of the module at hand
};

bool is_for_host(std::string_view file) {
  return file.starts_with(ELFMAG) && file.size() >= sizeof(Elf64_Ehdr) &&
         bits_at(file, offsetof(Elf64_Ehdr, e_machine), sizeof(Elf64_Half)) != EM_CUDA;
}

}  // namespace

Result<void> inspect_device_code(Bytes file, Inspection& inspection) {
  DeviceCode code(inspection);
  if (fatbin::is_fatbin(file)) return code.add_fatbins({&file, 1});
  if (!is_for_host(as_text(file))) return code.add_image(file);

  const auto relocatable = fatbin::split_section(cubin::section(file, "__nv_relfatbin"));
  if (!relocatable) return relocatable.error();
  if (auto added = code.add_fatbins(*relocatable); !added) return added;
  const size_t linked_kernels = inspection.kernels.size();

  const auto fatbins = fatbin::split_section(cubin::section(file, ".nv_fatbin"));
  if (!fatbins) return fatbins.error();
  for (const Bytes& bytes : *fatbins) {
    const auto entries = fatbin::list_entries(bytes);
    if (!entries) return entries.error();
    // What nvlink made of the relocatable code is among them, as machine code alone.
    if (linked_kernels != 0 && !fatbin::best_ptx(*entries)) continue;
    if (auto added = code.add_fatbins({&bytes, 1}); !added) return added;
  }
  return {};
}

}  // namespace ptxemu::inspect
