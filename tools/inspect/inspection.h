// What `ptxemu inspect` finds in a file, without running any of it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "support/elf_file.h"

namespace ptxemu::inspect {

struct ModuleSummary {
  std::string name;
  std::vector<std::string> targets;  // of all its code: "compute_90" is PTX, and "sm_90" is machine code
  std::string ptx_version;           // empty without PTX that can be read
  std::string ptx_target;
  bool has_line_info = false;
  std::string note;  // if an H100 would run code for another architecture
};

struct ParameterSummary {
  std::string type;  // "u64", or "b8[24]"
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct KernelSummary {
  std::string name;  // mangled
  size_t module = 0;
  std::vector<ParameterSummary> parameters;
  uint32_t shared_bytes = 0;
  uint32_t local_bytes = 0;
  std::optional<uint32_t> registers;  // if the file has machine code that says
  std::optional<SourceFrame> location;
  bool can_run = true;
};

struct Obstacle {
  enum class Kind : uint8_t { Program, Module, Instruction, Call, Library };

  Kind kind = Kind::Instruction;
  std::string name;
  std::string message;
  std::optional<SourceFrame> location;
  std::optional<PtxPlace> ptx;
  std::vector<std::string> kernels;  // that can reach it
};

struct Inspection {
  std::string file;
  std::vector<ModuleSummary> modules;
  std::vector<KernelSummary> kernels;
  std::vector<Obstacle> obstacles;
};

// Fails only if the file is nothing that holds device code, or is damaged.
Result<void> inspect_device_code(std::span<const std::byte> file, Inspection& inspection);
void inspect_host_calls(const ElfFile& file, Inspection& inspection);

std::string to_text(const Inspection& inspection);
std::string to_json(const Inspection& inspection);

}  // namespace ptxemu::inspect
