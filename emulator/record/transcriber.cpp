#include "emulator/record/transcriber.h"

#include <algorithm>

namespace ptxemu::trace {

namespace {

// The values that st.async writes are its sources, so it counts as writing at once.
bool writes_registers(const AsyncCopyEvent& event) {
  return event.op.info->is(Opcode::StAsync, Opcode::RedAsync);
}

}  // namespace

bool is_step(const AsyncCopyEvent& event) {
  return event.stage == AsyncCopyEvent::Stage::Landed && !event.pieces.empty() && !writes_registers(event);
}

void Transcriber::start(Id id, const Program& described, const ptxemu::Program& program) {
  id_ = id;
  moves_.clear();
  described_ = &described;
  routines_.clear();
  for (const Routine& routine : program.routines) routines_.emplace_back(routine.ops);
}

uint32_t Transcriber::index_of(const ptxemu::Op& op) const {
  uint32_t first = 0;
  for (const std::span<const ptxemu::Op> ops : routines_) {
    if (std::less_equal()(ops.data(), &op) && std::less()(&op, ops.data() + ops.size())) {
      return first + (&op - ops.data());
    }
    first += ops.size();
  }
  std::abort();
}

void Transcriber::add(const InstructionEvent& event) {
  const Provenance& provenance = event.provenance;
  if (!provenance.touches.empty() || !provenance.passings.empty() || !moves_.empty())
    add_provenance(provenance);

  const uint32_t index = index_of(event.op);
  const Op& op = described_->ops[index];
  Values extras(provenance.updates.data(), op.extras.size());
  if (!op.extras.empty() && !op.access) {
    std::ranges::copy(*provenance.source_lanes, source_lanes_.begin());
    extras = {&source_lanes_, 1};
  }
  StepEncoder::add({id_, event.cta, event.warp, event.call_depth}, event.active, event.executed, index, op,
                   event.sources, event.results, extras);
}

void Transcriber::add_provenance(const Provenance& provenance) {
  for (const auto& [to, from, bytes] : provenance.passings) moves_.push_back({to, from, bytes});
  for (const auto& [address, bytes, lane, writes] : provenance.touches) {
    moves_.push_back({writes ? address : 0, writes ? 0 : address, bytes, lane});
  }
  add_moves(provenance.passings.empty() ? MoveKind::Touch : MoveKind::Pass, moves_);
  moves_.clear();
}

void Transcriber::add(const AsyncCopyEvent& event) {
  const bool lands = is_step(event);
  if (!lands && !(event.stage == AsyncCopyEvent::Stage::Issued && writes_registers(event))) return;

  std::vector<Move> landed;
  LaneMask lanes;
  for (const CopyPiece& piece : event.pieces) {
    (lands ? landed : moves_).push_back({piece.to, piece.from, piece.bytes, piece.lane});
    lanes |= LaneMask::only(piece.lane);
  }
  if (!lands) return;
  const uint32_t index = index_of(event.op);
  add_moves(event.multiplies ? MoveKind::Product : event.reduces ? MoveKind::Reduce : MoveKind::Copy, landed);
  StepEncoder::add({id_, event.cta, event.warp}, lanes, {}, index, described_->ops[index], {}, {}, {});
}

}  // namespace ptxemu::trace
