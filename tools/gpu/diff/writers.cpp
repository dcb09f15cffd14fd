#include "tools/gpu/diff/writers.h"

#include <set>

#include "emulator/common/address_map.h"
#include "replay/writer_search.h"
#include "tools/gpu/instrument/stored_types.h"

namespace ptxemu::gpu {
namespace {

// Follows the blocks that an earlier run has named, to learn which instructions wrote.
class StoreFollower final : public ListensAs<InstructionListener> {
 public:
  explicit StoreFollower(const std::vector<WriterSearch::Watched>& watched) : stores(watched) {}

  std::set<uint64_t> ctas;
  WriterSearch stores;

 private:
  Subscription subscribe(const Launch& launch) override {
    config_ = &launch.config;
    return {.instructions = true};
  }
  bool steps_through(uint64_t cta) override { return ctas.contains(cta); }
  void on_instruction(const InstructionEvent& event) override {
    const OpInfo& info = *event.op.info;
    if (!info.memory || !info.writes_memory()) return;
    for (const unsigned lane : event.executed)
      stores.record(*config_, event.cta,
                    {generic_address(info, event.sources.front()[lane]), info.memory->bytes}, &info);
  }

  const LaunchConfig* config_ = nullptr;
};

Writer writer_of(const WriterSearch::Writer& found) {
  if (found.op == nullptr) return {found.cta};
  const OpInfo& op = *found.op;
  return {found.cta, stored_types(*op.function)[op.instruction - op.function->body.data()],
          op.dataflow() == Dataflow::Atomic && order_dependence(op, false) != OrderDependence::None};
}

}  // namespace

ptx::Type only_stored_type(const Program& program) {
  std::set<ptx::Type> found;
  for (const Routine& routine : program.routines) {
    const std::vector<ptx::Type> types = stored_types(*routine.function);
    for (size_t i = 0; i < types.size(); ++i) {
      const ptx::Space space = routine.function->body[i].space;
      if (types[i] != ptx::Type::None && (space == ptx::Space::Global || space == ptx::Space::Generic))
        found.insert(types[i]);
    }
  }
  return found.size() == 1 ? *found.begin() : ptx::Type::None;
}

// Following instructions is slow, so a first run only watches for the blocks, and a second follows those.
Result<std::vector<Writer>> find_writers(const Subject& subject, const EmulatorOptions& options,
                                         const std::vector<RegionOffset>& targets) {
  std::vector<WriterSearch::Watched> watched;
  for (const auto [index, offset] : targets) {
    const Region& region = subject.job().memory[index];
    watched.push_back({{region.address, region.bytes}, region.address + offset});
  }
  WriterSearch blocks(watched);
  StoreFollower follower(watched);
  capture::Replayer replayer(subject.capture(), options, {&blocks, &follower});
  for (int pass = 0; pass < 2; ++pass) {
    if (const auto ran = replayer.run(subject.captured(), {.from_stored = true}); !ran) return ran.error();
    for (const WriterSearch::Watched& each : blocks.watched()) {
      if (each.first) follower.ctas.insert(each.first->cta);
    }
  }
  std::vector<Writer> writers;
  for (const WriterSearch::Watched& each : watched) {
    const auto& store = follower.stores.find(each.bytes)->first;
    writers.push_back(
        writer_of(store.value_or(blocks.find(each.bytes)->first.value_or(WriterSearch::Writer{}))));
  }
  return writers;
}

}  // namespace ptxemu::gpu
