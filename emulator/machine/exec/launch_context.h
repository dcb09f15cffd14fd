#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "emulator/common/cluster_shape.h"
#include "emulator/machine/events/listener.h"
#include "emulator/machine/memory/memory.h"
#include "emulator/machine/memory/region.h"

namespace ptxemu {

class Accelerator;
class Survey;

// What all the CTAs of a launch share. It does not change while they run.
struct LaunchContext {
  LaunchContext(std::shared_ptr<const Launch> started, const DeviceMemory& device_memory,
                const PoisonPolicy& poison_policy, const Listeners& listeners);

  const Program& program() const { return *launch->program; }
  const GpuModel& gpu() const { return *program().gpu; }
  const LaunchConfig& config() const { return launch->config; }
  bool mutes(const Op& op) const { return !muted.empty() && muted.contains(&op); }
  bool follows_accesses() const { return survey != nullptr || !access_listeners.empty(); }
  // Some listener needs the CTAs to take turns.
  bool in_order() const { return wants_order || !access_listeners.empty() || !instruction_listeners.empty(); }
  // Of shared memory, as a device would lay it out.
  uint32_t packed_shared_bytes() const {
    return program().shared.dynamic.packed_offset + config().dynamic_shared_bytes;
  }

  std::shared_ptr<const Launch> launch;
  uint64_t serial;  // differs from every other context's
  const DeviceMemory& memory;
  PoisonPolicy policy;
  ClusterShape shape;
  const Watchdog& watchdog;
  std::vector<OccurrenceListener*> occurrence_listeners;
  std::vector<WriteListener*> write_listeners;
  std::vector<WriteListener*> change_listeners;
  std::vector<AccessListener*> access_listeners;
  std::vector<InstructionListener*> instruction_listeners;
  std::vector<FootprintListener*> footprint_listeners;
  bool wants_conflicts = false;  // see Subscription
  bool wants_harmless_conflicts = false;
  bool allows_survey = false;
  Survey* survey = nullptr;
  bool wants_order = false;
  uint64_t first_cluster = 0;  // these two narrow what the config asks for
  uint64_t end_cluster = UINT64_MAX;
  // Those after a faulty one, which may never end. Earlier ones finish, so that the first fault is reported.
  mutable std::atomic<uint64_t> first_dropped_cluster = UINT64_MAX;
  OpSet muted;  // see repeats.h
  bool on_one_thread = false;
  std::vector<Cell> cells;  // Bank::Launch
  Region arguments;
  Region workspace;  // where a cooperative grid keeps its barrier; each launch starts with a fresh one
  std::vector<uint32_t> frame_bytes;  // on a device, by routine; empty if the stack has no limit
  uint64_t stack_room = 0;            // beyond the kernel's own frame
  Accelerator* accelerator = nullptr;
};

// These give every lane of a special register the same value.
void spread_dimensions(Cell* cells, Dim3 dimensions);
void spread_bits(Cell* cell, Width width, uint64_t bits);

}  // namespace ptxemu
