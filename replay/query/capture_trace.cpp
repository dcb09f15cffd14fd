#include "replay/query/capture_trace.h"

#include <algorithm>

#include "emulator/record/catalog.h"
#include "emulator/record/timeline.h"
#include "emulator/record/trace_file.h"
#include "replay/query/child_batch.h"
#include "replay/query/reverse_reader.h"

namespace ptxemu::trace {
namespace {

using capture::Capture;
using capture::CapturedLaunch;

// Integer atomics commute, but the values that they find depend on the order all the same.
bool has_global_atomics(const Program& program) {
  return std::ranges::any_of(program.ops, [](const Op& op) {
    return op.dataflow() == Dataflow::Atomic && op.access &&
           (op.access->space == ptx::Space::Global || op.access->space == ptx::Space::Generic);
  });
}

class CaptureTrace final : public Trace {
 public:
  CaptureTrace(Capture capture, const EmulatorOptions& options)
      : capture_(std::move(capture)), tracer_(capture_, options) {
    catalog_.define(describe_run(capture_.run().options, capture_.run().command, *options.gpu));
    lay_out_timeline();
    adopt_definitions();
  }

  Ending ending() const override { return capture_.cut_short() ? Ending::CutShort : Ending::Complete; }
  std::optional<uint64_t> steps() const override { return std::nullopt; }
  size_t pages() const override { return timeline_.size(); }

  // A kernel is described when its first launch is, since that takes its module and its memory.
  Result<std::vector<Event>> page(size_t index) override {
    const auto& [event, captured] = timeline_[index];
    if (captured == nullptr) return std::vector{event};
    const auto loaded = load(*captured);
    if (!loaded) return loaded.error();
    std::vector events{event};
    Launch& launch =
        events.front().what.emplace<Launch>(describe_launch(captured->config, (*loaded)->kernel));
    launch.program = (*loaded)->program;
    launches_[launch.number] = captured;
    if (!is_sound(events.front())) {
      return Error{ErrorKind::BadInput, {}, capture_.folder() + " is damaged: a launch makes no sense"};
    }
    if (!captured->ended) return events;
    if ((*loaded)->may_have_family) {
      const auto family = family_of(*captured);
      return family ? events_of(**family) : Result<std::vector<Event>>(family.error());
    }
    events.emplace_back(event).what = describe_end(captured->config, captured->fault);
    return events;
  }

  Result<void> read(const LaunchSteps& traced, const Hints& hints, const StepSink& sink) override {
    const Rerun rerun = rerun_of(traced.launch);
    std::optional<std::set<uint64_t>> clusters;
    if (hints.cta) {
      clusters = {rerun.shape().cluster_of(*hints.cta)};
    } else if (hints.non_finite && rerun.member != nullptr) {
      if (rerun.member->suspects.empty()) return {};
      clusters = rerun.member->suspects;
    } else if (hints.non_finite) {
      tell_position(rerun, 0);
      auto profile = tracer_.profile(rerun, {});
      if (!profile) return profile.error();
      clusters = std::move(profile->suspects);
    }
    const auto held = hold_in_batch(rerun, ChildBatch::Direction::Forwards);
    if (!held) return held.error();
    if (*held) return batch_.read(traced.launch, sink);
    std::string contents;
    return tracer_.trace(
        rerun, clusters ? &*clusters : nullptr, !rerun.coupled, [&](const StepEncoder& steps) {
          const ChunkHeader& header = steps.header();
          tell_position(rerun, header.least_cta);
          if (header.first_step > hints.steps.last || steps.steps() <= hints.steps.first) return true;
          StepDecoder decoder(header, contents.assign(steps.control()).append(steps.lanes()), programs);
          while (decoder.next_number() < steps.steps()) {
            if (!sink(*decoder.next())) return false;
          }
          return true;
        });
  }

  Result<void> read_back(const LaunchSteps& traced, std::optional<StepId> start,
                         BackwardSearch& search) override {
    const Rerun rerun = rerun_of(traced.launch);
    tell_position(rerun, 0);
    if (!start && rerun.member != nullptr && !rerun.member->may_interest(search)) return {};
    const auto held = hold_in_batch(rerun, ChildBatch::Direction::Backwards);
    if (!held) return held.error();
    if (*held) return batch_.read_back(traced.launch, start, search);
    return read_backwards(*this, tracer_, rerun, traced.launch, start, search);
  }

 private:
  struct Entry {
    Event event;
    const CapturedLaunch* launch = nullptr;
  };
  struct Loaded {
    Id kernel = 0;
    std::optional<Id> program;  // none if the capture left it out
    bool coupled = false;
    bool may_have_family = false;
  };
  struct KnownFamily {
    Family members;
    std::vector<Rerun> reruns;
  };

  Event event_of(const HostCallRef& call, decltype(Event::what) what, std::optional<uint64_t> parent = {}) {
    const Id stack = catalog_.stack(call, [](const HostCall&) { return HostStack{}; });
    return {0, call ? call->sequence : 0, call ? call->api : "", stack, std::move(what), parent};
  }

  void add(const HostCallRef& call, decltype(Event::what) what, const CapturedLaunch* launch = nullptr) {
    timeline_.push_back({event_of(call, std::move(what)), launch});
  }

  void lay_out_timeline() {
    const std::vector<Allocation>& allocations = capture_.allocations();
    std::map<uint64_t, const Allocation*> live;
    Initialisers initialisers;
    std::vector<bool> made(allocations.size());
    const auto allocate = [&](capture::Id id) {
      if (made[id]) return;
      made[id] = true;
      const Allocation& it = allocations[id];
      if (it.kind != MemoryKind::Piece) live[raw(it.start)] = &it;
      initialisers.note(it);
      add(it.call, describe_allocation(it));
    };
    const auto at = [&](const Strided& side) -> const Allocation* {
      const auto after = live.upper_bound(side.address);
      return after != live.begin() && std::prev(after)->second->contains(DeviceAddress{side.address})
                 ? std::prev(after)->second
                 : nullptr;
    };
    for (const capture::Event& event : capture_.timeline()) {
      if (const auto* allocated = std::get_if<capture::Allocated>(&event)) {
        allocate(allocated->allocation);
      } else if (const auto* released = std::get_if<capture::Released>(&event)) {
        const Allocation& it = allocations[released->allocation];
        if (it.kind != MemoryKind::Piece) live.erase(raw(it.start));
        add(released->call, describe_release(it));
      } else if (const auto* copy = std::get_if<ptxemu::Copy>(&event)) {
        if (initialisers.is_one(at(copy->to), copy->call, copy->extent)) continue;
        add(copy->call, describe_copy(*copy, at(copy->to), at(copy->from)));
      } else if (const auto* set = std::get_if<Memset>(&event)) {
        if (initialisers.is_one(at(set->to), set->call, set->extent)) continue;
        add(set->call, describe_memset(*set, at(set->to)));
      } else if (const auto* called = std::get_if<capture::Called>(&event)) {
        const capture::CapturedCall& call = capture_.library_calls()[called->index];
        add(call.call, call.operation);
      } else if (const auto* launched = std::get_if<capture::Launched>(&event)) {
        const CapturedLaunch& launch = capture_.launches()[launched->index];
        for (const capture::Buffer& buffer : launch.buffers)
          allocate(buffer.allocation);  // perhaps while it ran
        add(launch.config.call, {}, &launch);
      }
    }
  }

  void adopt_definitions() {
    if (!add_records(catalog_.unwritten().bytes())) std::abort();
    catalog_.unwritten().clear();
  }

  Result<const Loaded*> load(const CapturedLaunch& launch) {
    const std::pair key(launch.module, launch.kernel);
    if (const auto found = loaded_.find(key); found != loaded_.end()) return &found->second;
    if (launch.module) {
      const auto kernel = tracer_.load(launch);
      if (!kernel) return kernel.error();
      return &load(*launch.module, (*kernel)->program);
    }
    const Loaded left_out{catalog_.kernel(launch.kernel)};
    adopt_definitions();
    return &(loaded_[key] = left_out);
  }

  const Loaded& load(capture::Id module, const Catalog::MachineProgram& program) {
    const auto [entry, is_new] = loaded_.try_emplace({module, program->kernel().function->name});
    Loaded& loaded = entry->second;
    if (!is_new) return loaded;
    loaded = {catalog_.kernel(program), catalog_.program(program).id, program->order_matters,
              may_have_family(*program)};
    adopt_definitions();
    loaded.coupled |= has_global_atomics(programs[*loaded.program]);
    return loaded;
  }

  Result<const KnownFamily*> family_of(const CapturedLaunch& launch) {
    if (const auto found = families_.find(&launch); found != families_.end()) return &found->second;
    auto members = tracer_.family_of(launch);
    if (!members) return members.error();
    KnownFamily& family = families_[&launch] = {*std::move(members)};
    for (const FamilyMember& member : family.members) {
      const Loaded& loaded = load(*launch.module, member.launch->program);
      family.reruns.push_back(rerun_of(launch, member.launch->config, loaded, &member));
    }
    return &family;
  }

  std::vector<Event> events_of(const KnownFamily& family) {
    std::vector<Event> events;
    for (const Rerun& rerun : family.reruns) {
      const LaunchConfig& config = rerun.config;
      Launch launch =
          describe_launch(config, load(*rerun.launch.module, rerun.member->launch->program).kernel);
      launch.program = rerun.program_id;
      events.push_back(event_of(config.call, std::move(launch), parent_of(config)));
      events.push_back(event_of(config.call, describe_end(config, rerun.member->fault)));
      for (const KernelTransfer& transfer : rerun.member->transfers)
        events.push_back(event_of(transfer.call(), describe_transfer(transfer), transfer.parent));
    }
    adopt_definitions();
    return events;
  }

  Rerun rerun_of(const CapturedLaunch& launch, const LaunchConfig& config, const Loaded& loaded,
                 const FamilyMember* member) const {
    const bool is_one_unit = ClusterShape(config).clusters().count() == 1;
    return {launch,
            config,
            *loaded.program,
            programs[*loaded.program],
            !is_one_unit && (loaded.coupled || config.cooperative),
            member};
  }

  Rerun rerun_of(const Launch& launch) const {
    const CapturedLaunch& captured = *launches_.at(launch.number);
    if (const auto family = families_.find(&captured); family != families_.end())
      return family->second.reruns.at(launch.child);
    return rerun_of(captured, captured.config, loaded_.at({captured.module, captured.kernel}), nullptr);
  }

  Result<bool> hold_in_batch(const Rerun& rerun, ChildBatch::Direction direction) {
    if (rerun.member == nullptr) return false;
    return batch_.hold(families_.at(&rerun.launch).reruns, rerun.config.child, direction);
  }

  void tell_position(const Rerun& rerun, uint64_t cta) const {
    const auto before = static_cast<double>(&rerun.launch - capture_.launches().data());
    const double of_grid = static_cast<double>(cta) / static_cast<double>(rerun.config.grid.count());
    const size_t grids = rerun.member != nullptr ? families_.at(&rerun.launch).members.size() : 1;
    const double part = (static_cast<double>(rerun.config.child) + of_grid) / static_cast<double>(grids);
    on_position((before + part) / static_cast<double>(capture_.launches().size()));
  }

  const Capture capture_;
  ReplayTracer tracer_;
  Catalog catalog_{[this](const std::string& path) { return capture_.source(path); }};
  std::vector<Entry> timeline_;
  std::map<std::pair<std::optional<capture::Id>, std::string>, Loaded> loaded_;
  std::map<uint64_t, const CapturedLaunch*> launches_;  // by number
  std::map<const CapturedLaunch*, KnownFamily> families_;
  ChildBatch batch_{*this, tracer_};
};

}  // namespace

Result<std::unique_ptr<Trace>> open_capture(const std::string& folder) {
  auto capture = Capture::open(folder);
  if (!capture) return capture.error();
  auto options = capture::options_of(*capture);
  if (!options) return options.error();
  options->track_unwritten = false;
  return std::unique_ptr<Trace>(std::make_unique<CaptureTrace>(*std::move(capture), *options));
}

Result<std::unique_ptr<Trace>> open_trace(const std::string& path) {
  if (Capture::is_folder(path)) return open_capture(path);
  auto file = TraceFile::open(path);
  if (!file) return file.error();
  return std::unique_ptr<Trace>(*std::move(file));
}

}  // namespace ptxemu::trace
