// What a Surveyor knows of the ops and objects that its log names.
#pragma once

#include "emulator/machine/survey/access_log.h"
#include "emulator/machine/survey/survey.h"

namespace ptxemu {

// An object, as one CTA at a time uses it.
struct ObjectUse {
  uint32_t id = 0;
  SurveyedObject* global = nullptr;
  uint32_t shared_index = 0;  // or else
  Scrutiny scrutiny = Scrutiny::Bytes;
  uint64_t origin = 0;               // the address of its storage
  std::optional<UpdateName> update;  // in shared memory
  bool is_contested = false;
  bool has_read_only_loads = false;
  uint32_t all_sizes = 0;  // of its accesses, a bit for each

  // Of the part of the log that is being read.
  uint8_t kinds = 0;
  uint32_t sizes = 0;
  bool is_doubted = false;  // two threads may have met in it
  int64_t first_offset = 0;

  // Of earlier parts since the last barrier.
  uint8_t unstamped_kinds = 0;
  std::optional<uint8_t> cell_shift;  // if they have stamps
};

// One op's accesses to one object.
struct Probe {
  const Op* op = nullptr;
  const Region* region = nullptr;
  AccessKind asked = AccessKind::Read;
  AccessKind kind = AccessKind::Read;  // that it counts as
  ObjectUse* use = nullptr;
  uint32_t bytes = 0;
  bool is_warp_wide = false;  // a matrix instruction's: its warp meets before and after it
  bool is_read_only = false;  // ld.global.nc
  bool is_heard = false;
  LogTap tap;
  uint64_t signature = 0;  // of all that a PhaseCheck asks of it
};

}  // namespace ptxemu
