#include "replay/accuracy/tracker.h"

namespace ptxemu::accuracy {
namespace {

constexpr uint64_t kMostWarps = 32;  // of a CTA

// A step with shadows can take over a hundred times as long as one of compiled code.
constexpr uint64_t kStepsBeforeSampling = 1'000'000;
constexpr uint64_t kOneBlockIn = 10;
constexpr uint64_t kGoldenRatio =
    0x9e37'79b9'7f4a'7c15;  // its multiples spread evenly, and in no grid's pattern

std::vector<Outputs::Range> rows_of(const Strided& side, const Extent& extent) {
  std::vector<Outputs::Range> rows;
  for (uint64_t slice = 0; slice < extent.slices && extent.row_bytes != 0; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row)
      rows.push_back({side.address + slice * side.slice_pitch + row * side.row_pitch, extent.row_bytes});
  }
  return rows;
}

// A bad transfer may name any range.
bool fits(const Strided& side, const Extent& extent, const AllocationRef& allocation) {
  const std::optional<uint64_t> span = span_of(side, extent);
  return allocation && span && extent.rows <= allocation->bytes / std::max<uint64_t>(extent.slices, 1) &&
         object_of(allocation).holds(side.address, *span);
}

std::array<Outputs::Range, 1> all_of(const Allocation& allocation) {
  return {{{raw(allocation.start), allocation.bytes}}};
}

std::pair<bool, uint64_t> key_of(const Allocation& allocation) {
  return {allocation.kind != MemoryKind::Piece, raw(allocation.start)};
}

bool decides(const OpInfo& info) {
  const auto is_predicate = [](const Value& value) { return value.width == Width::Predicate; };
  return info.is(Opcode::Setp, Opcode::Set, Opcode::Slct) || std::ranges::any_of(info.sources, is_predicate);
}

void follow(const Step& step) {
  const OpInfo& info = step.info;
  if (info.accesses_memory()) return follow_access(step);
  if (info.matrix) return follow_matrix(step);
  const bool rounds = info.rounding >= ptx::Rounding::Rni;
  const bool has_floats = info.is(Opcode::Negate) || precision_of(info.type) != nullptr;
  if (has_floats && !rounds && follow_arithmetic(step)) return;
  if (!step.has_shadows()) return step.give_nothing();
  rounds || decides(info) ? follow_decision(step) : follow_bits(step);
}

}  // namespace

void Tracker::on_allocate(const AllocationRef& allocation) { allocations_[key_of(*allocation)] = allocation; }

void Tracker::leave_behind(const Allocation& allocation) {
  if (allocation.host_can_touch()) {
    delivered_.measure(allocation, all_of(allocation), "in memory that the host can read");
  } else if (delivered_.tallies.empty()) {
    left_.measure(allocation, all_of(allocation), "left on the device", Outputs::Which::Unconsumed);
  }
  global_.clear(raw(allocation.start), allocation.bytes);
}

void Tracker::on_release(const AllocationRef& allocation) {
  leave_behind(*allocation);
  allocations_.erase(key_of(*allocation));
}

void Tracker::hand_over() {
  for (const auto& [key, allocation] : allocations_) {
    delivered_.measure(*allocation, all_of(*allocation), "left on the device", Outputs::Which::Unconsumed);
    global_.clear(raw(allocation->start), allocation->bytes);
  }
}

void Tracker::finish() {
  for (const bool for_the_host : {true, false}) {
    for (const auto& [key, allocation] : allocations_) {
      if (allocation->host_can_touch() == for_the_host) leave_behind(*allocation);
    }
  }
}

void Tracker::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  if (global_.empty()) return;
  const bool reads = fits(copy.from, copy.extent, from.allocation);
  const bool writes = fits(copy.to, copy.extent, to.allocation);
  const bool downloads =
      !to.allocation || (to.allocation->host_can_touch() && to.allocation->kind != MemoryKind::Managed);
  if (reads && downloads)
    delivered_.measure(*from.allocation, rows_of(copy.from, copy.extent), "copied to the host");
  if (!writes) return;
  const std::vector<Outputs::Range> targets = rows_of(copy.to, copy.extent);
  const std::vector<Outputs::Range> sources = rows_of(copy.from, copy.extent);
  for (size_t i = 0; i < targets.size(); ++i) {
    reads && !downloads ? global_.copy(targets[i].start, global_, sources[i].start, targets[i].bytes)
                        : global_.clear(targets[i].start, targets[i].bytes);
  }
}

void Tracker::on_memset(const Memset& memset, const TransferSide& to) {
  if (global_.empty() || !fits(memset.to, memset.extent, to.allocation)) return;
  for (const auto& [start, bytes] : rows_of(memset.to, memset.extent)) global_.clear(start, bytes);
}

void Tracker::on_library_end(const LibraryEvent& event) {
  for (const Tensor::Role role : {Tensor::Role::Input, Tensor::Role::Output}) {
    for (size_t i = 0; i < event.places.size(); ++i) {
      const Tensor& tensor = event.operation.tensors[i];
      const TensorPlace& place = event.places[i];
      if (tensor.role != role || !place.allocation || place.problem) continue;
      if (role == Tensor::Role::Output && ptx::is_float(tensor.type))
        library_writers.emplace(event.call->api);
      if (global_.empty()) continue;
      std::vector<Outputs::Range> runs;
      tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
        runs.push_back({at, count * tensor.element_bytes()});
      });
      if (role == Tensor::Role::Input) {
        delivered_.measure(*place.allocation, runs, "passed to " + std::string(event.call->api));
      } else {
        for (const auto& [start, bytes] : runs) global_.clear(start, bytes);
      }
    }
  }
}

void Tracker::on_launch(const std::shared_ptr<const Launch>& launch) {
  global_.writer = launches_.size();
  launches_.push_back(launch);
  ledger.threads_by_launch.push_back(0);
  clusters_.clear();
  ended_.clear();
  position_ = {};
}

Subscription Tracker::subscribe(const Launch& launch) {
  may_sample_ =
      launch.config.number >= first_sampled_ && !launch.program->order_matters && !launch.config.only_cta;
  is_followed_.clear();
  // After long launches that were followed whole, a sample would save little.
  if (may_sample_ && steps_before_sampling_ == 0) steps_before_sampling_ = 2 * steps_ + kStepsBeforeSampling;
  return {.writes = may_sample_, .instructions = true};
}

bool Tracker::steps_through(uint64_t cta) {
  const LaunchConfig& config = launches_.back()->config;
  const ClusterShape shape(config);
  const uint64_t cluster = shape.cluster_of(cta);
  const bool is_sampled =
      cluster * kGoldenRatio <= UINT64_MAX / kOneBlockIn || cluster + 1 == shape.clusters().count();
  const auto [known, is_new] =
      is_followed_.try_emplace(cluster, !may_sample_ || steps_ < steps_before_sampling_ || is_sampled);
  if (is_new) {
    blocks += shape.ctas();
    blocks_followed += known->second ? shape.ctas() : 0;
    ledger.threads_by_launch.back() += known->second ? shape.ctas() * config.block.count() : 0;
  }
  return known->second;
}

void Tracker::on_write(uint64_t cta, uint64_t address, uint64_t bytes) {
  if (cta != position_.cta && !steps_through(cta)) global_.leave_gap(address, bytes);
}

void Tracker::on_kernel_transfer(const KernelTransfer& transfer) {
  if (const auto* copy = std::get_if<Copy>(&transfer.what))
    return on_copy(*copy, {transfer.to}, {transfer.from});
  on_memset(std::get<Memset>(transfer.what), {transfer.to});
}

Tracker::ClusterShadow& Tracker::cluster_of(uint64_t cta) {
  const LaunchConfig& config = launches_.back()->config;
  const ClusterShape shape(config);
  const auto [found, is_new] = clusters_.try_emplace(config.cluster ? shape.cluster_of(cta) : cta);
  if (is_new) {
    found->second.live_threads = shape.ctas() * config.block.count();
    found->second.shared.writer = global_.writer;
    for (const uint64_t cluster : std::exchange(ended_, {})) clusters_.erase(cluster);
    position_ = {};
  }
  return found->second;
}

void Tracker::move_to(const Position& position) {
  if (position.cta != position_.cta) cluster_ = &cluster_of(position.cta);
  warp_ = &cluster_->warps[position.cta * kMostWarps + position.warp];
  frame_ = &warp_->frames[{position.depth, position.routine}];
  if (frame_->code == nullptr) {
    frame_->code = &code_.try_emplace(position.routine, launches_.back()->program, *position.routine, ledger)
                        .first->second;
    frame_->cells.resize(position.routine->register_cells);
  }
  position_ = position;
}

void Tracker::on_instruction(const InstructionEvent& event) {
  const OpInfo& info = *event.op.info;
  ++steps_;
  if (const Position position{event.cta, event.warp, event.call_depth, info.routine}; position != position_)
    move_to(position);
  const Step step{event,   info,   event.executed,  *frame_, *warp_, cluster_->shared,
                  global_, ledger, launches_.back()};
  if (info.guard) {
    const RegisterShadow& guard = step.shadow_of(*info.guard);
    if (guard.flipped & event.active) step.mislead(guard.flipped_by, guard.flipped & event.active);
  }
  if (!event.executed) return;
  if (info.is(Opcode::Call, Opcode::Ret)) {
    if (info.is(Opcode::Call)) {
      warp_->calls.resize(std::max<size_t>(warp_->calls.size(), event.call_depth + 1));
      warp_->calls[event.call_depth] = {&event.op, frame_->code};
    }
    follow_passings(step);
  } else if (!info.is(Opcode::Exit)) {
    if (!info.results.empty() || info.writes_memory()) follow(step);
  } else if ((cluster_->live_threads -= event.executed.count()) == 0) {
    const LaunchConfig& config = launches_.back()->config;
    ended_.push_back(ClusterShape(config).cluster_of(event.cta));
  }
}

void Tracker::on_async_copy(const AsyncCopyEvent& event) {
  if (event.stage != AsyncCopyEvent::Stage::Landed || !steps_through(event.cta)) return;
  ShadowMemory& shared = cluster_of(event.cta).shared;
  const auto memory_at = [&](uint64_t address) -> ShadowMemory& {
    return space_at(address) == ptx::Space::Shared ? shared : global_;
  };
  if (event.multiplies || (event.reduces && ptx::is_float(event.op.info->type)))
    ledger.unfollowed.try_emplace(&event.op, Site{launches_.back(), &event.op, {}, event.cta, event.warp});
  for (const CopyPiece& piece : event.pieces) {
    piece.from == 0 || event.reduces || event.multiplies
        ? memory_at(piece.to).clear(piece.to, piece.bytes)
        : memory_at(piece.to).copy(piece.to, memory_at(piece.from), piece.from, piece.bytes);
  }
}

}  // namespace ptxemu::accuracy
