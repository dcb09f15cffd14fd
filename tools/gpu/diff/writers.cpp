#include "tools/gpu/diff/writers.h"

#include <algorithm>
#include <map>
#include <set>

#include "emulator/common/address_map.h"
#include "tools/gpu/instrument/stored_types.h"

namespace ptxemu::gpu {
namespace {

// Following instructions is slow, so a first run only watches for the blocks, and a second follows those.
class WriterSearch final : public Observer {
 public:
  WriterSearch(const Subject& subject, const std::vector<Target>& targets) {
    for (const Target& target : targets) {
      const Region& region = subject.job().memory[target.region];
      searches_.push_back({&region, region.address + target.offset});
    }
  }

  std::vector<std::optional<Writer>> writers() const {
    std::vector<std::optional<Writer>> found(searches_.size());
    std::ranges::transform(searches_, found.begin(), &Search::writer);
    return found;
  }

 private:
  struct Search {
    const Region* region = nullptr;
    uint64_t address = 0;
    uint64_t distance = UINT64_MAX;
    std::optional<Writer> writer;

    bool comes_nearer(uint64_t start, uint64_t bytes) {
      const uint64_t now = Object{.start = start, .bytes = bytes}.distance_to(address);
      if (start - region->address >= region->bytes || now >= distance) return false;
      distance = now;
      return true;
    }
  };

  bool watches(const Launch& /*launch*/) override { return ctas_.empty(); }
  bool follows(const Launch& /*launch*/) override { return true; }  // which also keeps it on one thread
  bool follows_cta(uint64_t cta) override { return ctas_.contains(cta); }

  void on_write(uint64_t cta, uint64_t address, uint64_t bytes) override {
    for (Search& search : searches_) {
      if (search.comes_nearer(address, bytes)) search.writer = {cta};
    }
  }

  void on_launch_end(const Launch& /*launch*/, const LaunchResult& /*result*/) override {
    for (Search& search : searches_) {
      if (search.writer) ctas_.insert(search.writer->cta);
      search.distance = UINT64_MAX;
    }
  }

  void on_instruction(const InstructionEvent& event) override {
    const OpInfo& info = *event.op.info;
    if (!info.memory || (info.dataflow != ptx::Dataflow::Store && info.dataflow != ptx::Dataflow::Atomic))
      return;
    for (const unsigned lane : event.executed) {
      for (Search& search : searches_) {
        if (search.comes_nearer(generic_address(info, event.sources.front()[lane]), info.memory->bytes))
          search.writer = {event.cta, type_stored_by(info), depends_on_order(*info.instruction)};
      }
    }
  }

  ptx::Type type_stored_by(const OpInfo& info) {
    const auto [types, is_new] = types_.try_emplace(info.function);
    if (is_new) types->second = stored_types(*info.function);
    return types->second[info.instruction - info.function->body.data()];
  }

  std::vector<Search> searches_;
  std::set<uint64_t> ctas_;
  std::map<const ptx::Function*, std::vector<ptx::Type>> types_;
};

}  // namespace

bool depends_on_order(const ptx::Instruction& instruction) {
  return instruction.dataflow == ptx::Dataflow::Atomic &&
         ((ptx::is_float(instruction.type()) && instruction.has("add")) || instruction.has("exch") ||
          instruction.has("cas"));
}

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

Result<std::vector<std::optional<Writer>>> find_writers(const Subject& subject,
                                                        const EmulatorOptions& options,
                                                        const std::vector<Target>& targets) {
  WriterSearch search(subject, targets);
  capture::Replayer replayer(subject.capture(), options, {&search});
  for (int pass = 0; pass < 2; ++pass) {
    if (const auto ran = replayer.run(subject.captured(), {.from_stored = true}); !ran) return ran.error();
  }
  return search.writers();
}

}  // namespace ptxemu::gpu
