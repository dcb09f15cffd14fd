#include "emulator/checks/unwritten_causes.h"

#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "emulator/checks/float_reason.h"
#include "emulator/common/address_map.h"
#include "emulator/common/host_stack.h"
#include "support/text.h"

namespace ptxemu {
namespace {

std::string_view use_text(PoisonUse::Kind kind) {
  switch (kind) {
    case PoisonUse::Kind::Address: return "the value is used as an address here";
    case PoisonUse::Kind::Branch: return "the value decides a branch here";
    case PoisonUse::Kind::Print: return "the value is printed here";
    default: return "a result computed from it is stored here";
  }
}

// The bytes that the program asked for, without the padding of pitched rows.
uint64_t payload_of(const Allocation& allocation) {
  return allocation.pitch != 0 ? allocation.bytes / allocation.pitch * allocation.row_bytes
                               : allocation.bytes;
}

// An op with no plain address, such as a copy, gives the generic one as its first witness.
uint64_t address_of(const Birth& load, unsigned lane) {
  const OpInfo& info = *load.site.op->info;
  const uint64_t operand = load.operands.front().bits[lane];
  if (!info.memory) return operand;
  const uint64_t address = generic_address(info, operand);
  return load.object.space == ptx::Space::Shared
             ? with_shared_rank(address, shared_rank_of(load.object.start))
             : address;
}

// The first cp.async that fills a shared array, preferably one that has a guard.
const OpInfo* copy_into(const Birth& load) {
  const Program& program = *load.site.launch->program;
  const OpInfo* found = nullptr;
  for (const OpInfo& info : load.site.op->info->routine->infos) {
    if (!info.is(Opcode::CpAsync) || info.addresses.size() != 2 || info.space != ptx::Space::Shared) continue;
    const std::optional<Anchor>& anchor = info.addresses.front().anchor;
    const ptx::Operand* symbol = anchor ? anchor->address.operand : nullptr;
    const ptx::Variable* variable =
        symbol != nullptr ? ptx::variable_of(*program.module, *info.function, *symbol) : nullptr;
    if (variable == nullptr || variable->name != load.object.variable->name) continue;
    if (found == nullptr || (info.guard && !found->guard)) found = &info;
  }
  return found;
}

void explain_shared(const Birth& load, Finding& finding) {
  finding.hint =
      "shared memory starts out unwritten in every block: write all of it that is read, and then "
      "__syncthreads()";
  const OpInfo* copy = load.object.variable != nullptr ? copy_into(load) : nullptr;
  if (copy == nullptr) return;
  finding.related.push_back(
      {"last-write", "this cp.async fills the array, and left these bytes out", place_of(load.site, *copy)});
  finding.hint =
      "a cp.async that is skipped writes nothing: run it with a source size of 0, and it writes zeros";
}

void explain_early_read(const Site& copy, Finding& finding) {
  finding.related.push_back(
      {"last-write", "the copy starts here, and nothing had waited for it", place_of(copy)});
  if (copy.op->info->has(Flag::CompleteTx)) {
    finding.hint =
        "wait for the copy's mbarrier first: is the parity right, and does expect_tx count all the bytes?";
  } else if (copy.op->info->has(Flag::Bulk)) {
    finding.hint = "put cp.async.bulk.commit_group and cp.async.bulk.wait_group before the read";
  } else {
    finding.hint =
        "the thread that copies must commit its group and wait for it, and then __syncthreads(): "
        "cp.async.wait_group N leaves the newest N groups in flight";
  }
}

void describe_register(const Birth& birth, Finding& finding) {
  const OpInfo& info = *birth.site.op->info;
  if (info.is(Opcode::Shfl)) {
    finding.message = "a shuffle reads from a lane that does not take part in it";
    finding.hint = "the value from a lane outside the mask, or one that has exited, is undefined";
  } else {
    finding.message = "a variable is read before it is set";
    finding.hint = "give it a value on every path to this line; a device holds whatever was in the register";
  }
}

}  // namespace

void explain_unwritten(TransferHistory& history, const AllocationRef& allocation, uint64_t offset,
                       Finding& finding) {
  const TransferredBytes* culprit = nullptr;
  const auto distance = [&](const TransferredBytes& write) {
    if (write.covers(offset)) return uint64_t{0};
    return offset < write.offset ? write.offset - offset + allocation->bytes
                                 : offset - std::min(offset, write.end()) + 1;
  };
  if (!allocation->released) {
    for (const TransferredBytes& write : history.writes_to(*allocation)) {
      // A write that covered the byte is to blame only if it brought unwritten bytes along.
      if (write.covers(offset) && write.source.empty()) continue;
      if (culprit == nullptr || distance(write) <= distance(*culprit)) culprit = &write;
    }
  }

  finding.hint =
      is_from_script(allocation->call)
          ? "an empty array holds whatever was there before: make it of zeros, or write all of it first"
      : allocation->host_can_touch()
          ? "fresh managed and pinned memory is not promised to be zero: write it on the host, or cudaMemset "
            "it"
          : "fresh device memory holds whatever was there before: copy to it, cudaMemset it, or have a "
            "kernel "
            "write it";
  if (culprit != nullptr && culprit->covers(offset)) {
    finding.related.push_back(
        {"last-write",
         fmt::format("{} copied these bytes here from memory that was itself unwritten", culprit->call->api),
         place_of(culprit->call)});
    finding.related.insert(finding.related.end(), culprit->source.begin(), culprit->source.end());
  } else if (culprit != nullptr) {
    const Extent& extent = culprit->extent;
    const uint64_t wanted = payload_of(*allocation);
    std::string text = fmt::format("{} wrote {} of {} bytes", culprit->call->api, extent.bytes(), wanted);
    if (extent.rows > 1)
      text +=
          fmt::format(": {} of {} each", count_of(extent.rows, "row"), count_of(extent.row_bytes, "byte"));
    if (culprit->offset != 0) text += fmt::format(", from byte {}", culprit->offset);
    finding.related.push_back({"last-write", std::move(text), place_of(culprit->call)});
    if (extent.bytes() == 0) {
      finding.hint =
          fmt::format("{} was given a size of 0: are its arguments in the right order?", culprit->call->api);
    } else if (wanted % extent.bytes() == 0 && wanted != extent.bytes()) {
      finding.hint = fmt::format(
          "{} covered exactly 1/{} of the buffer: its size is in bytes, so is a sizeof or a factor missing?",
          culprit->call->api, wanted / extent.bytes());
    }
  }
  note_allocation(object_of(allocation), finding);
}

void trace_unwritten(TransferHistory& history, const Poison& poison, const AllocationRef& allocation,
                     uint64_t offset, Finding& finding) {
  if (poison.birth && poison.birth->library) {
    const LibraryBirth& moved = *poison.birth->library;
    finding.related.push_back(
        {"use", fmt::format("{} took them from {}", moved.call->api, moved.element), place_of(moved.call)});
    trace_unwritten(history, moved.ancestor, moved.allocation, moved.offset, finding);
  } else if (poison.birth && poison.birth->object.allocation) {
    const Birth& load = *poison.birth;
    finding.related.push_back(
        {"use",
         fmt::format("they were copied from {}, by this load", name_of(load.object, load.site.launch.get())),
         place_of(load.site)});
    explain_unwritten(history, load.object.allocation, address_of(load, poison.lane) - load.object.start,
                      finding);
  } else {
    if (poison.birth)
      finding.related.push_back(
          {"use", "they come from this read of a value that was never set", place_of(poison.birth->site)});
    explain_unwritten(history, allocation, offset, finding);
  }
}

Related unwritten_use_note(const PoisonUse& use) {
  return {"use", std::string(use_text(use.kind)), place_of(use.site)};
}

Finding unwritten_read_finding(TransferHistory& history, const PoisonUse& use) {
  const Birth& birth = *use.poison.birth;
  Finding finding = finding_at(FindingKind::Uninitialized, birth.site, use.poison.lane);
  finding.count = use.count;
  if (use.site.op != birth.site.op) finding.related.push_back(unwritten_use_note(use));

  if (const Object& object = birth.object) {
    const std::optional<MemoryOperand>& memory = birth.site.op->info->memory;
    const uint64_t address = address_of(birth, use.poison.lane);
    finding.message = fmt::format(
        "read of {}, {}", element_in(object, address, memory ? memory->bytes : 1, birth.site.launch.get()),
        birth.copy_in_flight ? "before the asynchronous copy to it has landed" : "which nothing has written");
    if (birth.copy_in_flight) {
      explain_early_read(*birth.copy_in_flight, finding);
    } else if (object.allocation) {
      explain_unwritten(history, object.allocation, address - object.start, finding);
    } else if (is_tensor_memory(object.start)) {
      finding.hint =
          "tensor memory starts out unwritten: the first tcgen05.mma into it must have enable-input-d false";
    } else if (object.space == ptx::Space::Shared) {
      explain_shared(birth, finding);
    } else {
      finding.hint = "a local array starts out unwritten: initialise it";
    }
  } else {
    describe_register(birth, finding);
  }
  if (birth.product) note_unwritten_elements(birth, finding);
  finding.related.push_back(launch_note(*birth.site.launch));
  return finding;
}

}  // namespace ptxemu
