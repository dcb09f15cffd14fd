// A backward dynamic slice: the steps and host calls that a value depends on.
//
// The slicer keeps a live set of pending uses: register and memory bytes that were read, and whose writers it
// has not met yet. It takes the run's steps latest first. One that wrote live bytes joins the slice; those
// bytes leave the set, and the step's own inputs enter it. Copies and memsets do likewise. It ends when the
// set is empty.
//
// Memory does not grow with the run: steps of one line fold into one node, and past a limit inputs are
// dropped and their nodes marked partial. A use remembers the bits that were read, so a write that the trace
// lacks is noticed.
#pragma once

#include "replay/query/dataflow.h"
#include "replay/query/folding.h"

namespace ptxemu::trace {

struct SliceOptions {
  // By default, a NaN or an infinity is explained only by its non-finite operands, back to its birth.
  bool all_operands = false;
  bool addresses = false;  // also follow addresses, selectors, and the losers of min and max
};

class Slicer final : public BackwardSearch {
 public:
  Slicer(const Definitions& definitions, Objects objects, const SliceOptions& options)
      : definitions_(definitions), objects_(std::move(objects)), options_(options), builder_(definitions) {}

  // ---- The slicing criterion. One in a step comes after `enter`. ----

  void add_criterion(const Location& location, ptx::Type type, std::optional<Id> user_line = {});
  // The register as the step left it, or else as it found it.
  void add_criterion(const StepHead& step, const RegisterUse& use, bool is_result);

  // ---- The timeline, latest first ----

  void enter(const Event& launch);  // before its steps
  void leave();                     // after them
  void note_untraced_steps();       // the launch that was entered has steps that the trace lacks
  void undo(const Event& event);    // any other
  bool is_done() const { return memory_.size() == 0 && registers_.size() == 0 && arguments_.empty(); }
  Slice finish() &&;

  bool seeks_in(const Range& ctas) const override;
  bool may_want(const StepHead& step) override;
  void take(const Step& step) override;
  std::vector<Bytes> global_wants(const Bytes& among) const override;
  std::optional<uint64_t> shared_owner() const override;
  bool is_urgent() const override;
  void give_up(const Bytes& global) override;

 private:
  struct NeededOutput {
    Output output;
    PendingUse use;
    std::optional<uint64_t> bits;
    bool is_argument = false;  // see MemoryUse
  };
  struct WantedElement {  // of a library operation's output
    uint64_t rank = 0;
    NodeId node = 0;
    const NonFiniteRun* run = nullptr;
  };
  // What the lanes of a split warp bring to a shuffle.
  struct ShuffleSource {
    StepHead step;
    uint64_t bits = 0;
  };

  // slicer.cpp
  void take_writes(const Step& step, unsigned lane);
  void take_contradicted(const Step& step);
  void take_moves(const Step& step);
  void take_shuffle_sources(const Step& step);
  void explain(const Step& step, std::vector<NeededOutput> needed_outputs);
  void explain_one(const Step& step, std::span<const NeededOutput> needed_outputs);
  Instance instance_of(const Step& step, const NeededOutput& needed, const Derivation& flow);
  void choose_inputs(Derivation& flow, const Instance& instance, SliceBuilder::Folded folded,
                     std::span<const NeededOutput> needed_outputs);
  bool has_room_for(const PendingUse& use);  // if not, its node is marked as partial
  void demand(const Step& step, const Input& input, PendingUse use, std::optional<uint64_t> bits);
  void demand_memory(const Step& step, const Input& input, MemoryUse use);
  void demand_shuffle_source(const Step& step, const Input& input, RegisterUse use);
  Element element_at(const Location& location, ptx::Type type) {
    return element_of(objects_.array_at(location), location, type);
  }

  // origins.cpp
  void from_argument(uint64_t offset, const PendingUse& use);
  void withdraw_arguments();
  void end_at_origin(const MemoryUse& use, Node origin);
  void end_at_unseen_write(const MemoryUse& use);
  LiveMemory::List take_rows(const Rows& rows);
  void undo(const Event& event, const Copy& copy);
  void undo(const Event& event, const Set& set);
  void undo(const Event& event, const Allocate& allocation);

  // library_origins.cpp
  void undo(const Event& event, const LibraryOperation& operation);
  NodeId add_result(const Event& event, const Tensor& output, const MemoryUse& use, const NonFiniteRun* run);
  void want_elements(const Tensor& input, const Tensor& output, std::span<const WantedElement> wanted,
                     std::vector<MemoryUse>& uses);

  const Launch& launch() const { return std::get<Launch>(launch_.what); }

  const Definitions& definitions_;
  Objects objects_;
  const SliceOptions options_;
  SliceBuilder builder_;
  LiveRegisters registers_;
  LiveMemory memory_;
  // Pending uses of children's arguments, by the parent's launch and child number. They are live only in that
  // grid, since another may use their buffer again.
  std::map<std::pair<uint64_t, uint64_t>, LiveMemory> arguments_;
  LiveMemory::List entered_arguments_;
  Event launch_;
  uint64_t taken_ = 0;
  std::optional<StepId> skipped_;  // the step whose operand is the criterion

  uint64_t shuffle_cta_ = 0;
  std::map<uint64_t, ShuffleSource> later_shuffles_;  // by thread
  std::multimap<uint64_t, RegisterUse> shuffle_uses_;
};

}  // namespace ptxemu::trace
