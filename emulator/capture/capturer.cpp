#include "emulator/capture/capturer.h"

#include <algorithm>

namespace ptxemu::capture {
namespace {

std::vector<Shadow::Run> unwritten_now(std::span<const Shadow::Run> before,
                                       std::span<const Shadow::Run> changes, const Shadow& shadow) {
  std::vector<Shadow::Run> runs;
  const auto add = [&](uint64_t start, uint64_t end) {
    if (start >= end) return;
    if (runs.empty() || runs.back().offset + runs.back().bytes != start) runs.push_back({start, 0});
    runs.back().bytes = end - runs.back().offset;
  };
  uint64_t done = 0;
  const auto keep_until = [&](uint64_t end) {
    for (; !before.empty() && before.front().offset < end; before = before.subspan(1)) {
      const uint64_t its_end = before.front().offset + before.front().bytes;
      add(std::max(before.front().offset, done), std::min(its_end, end));
      if (its_end > end) break;
    }
  };
  for (const auto& [offset, bytes] : changes) {
    keep_until(offset);
    done = offset + bytes;
    for (const Shadow::Run& run : shadow.unwritten(offset, done)) add(run.offset, run.offset + run.bytes);
  }
  keep_until(UINT64_MAX);
  return runs;
}

}  // namespace

Capturer::Capturer(std::unique_ptr<Writer> writer, trace::Selection selection, const DeviceMemory& memory)
    : writer_(std::move(writer)), selection_(std::move(selection)), memory_(memory) {}

void Capturer::finish() {
  const std::lock_guard lock(mutex_);
  writer_->finish();
}

void Capturer::abandon() { writer_->abandon(); }

void Capturer::on_allocate(const AllocationRef& allocation) {
  const std::lock_guard lock(mutex_);
  allocations_[allocation] = {writer_->allocate(*allocation)};
}

void Capturer::on_release(const AllocationRef& allocation) {
  ChangeListener::on_release(allocation);
  const std::lock_guard lock(mutex_);
  if (const auto known = allocations_.extract(allocation))
    writer_->release(known.mapped().id, allocation->released_by);
}

void Capturer::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  ChangeListener::on_copy(copy, to, from);
  const std::lock_guard lock(mutex_);
  writer_->copy(copy);
}

void Capturer::on_memset(const Memset& memset, const TransferSide& to) {
  ChangeListener::on_memset(memset, to);
  const std::lock_guard lock(mutex_);
  writer_->set(memset);
}

void Capturer::on_library_start(const LibraryEvent& event) {
  const std::lock_guard lock(mutex_);
  tensors_.assign(event.places.size(), Blob::None);
  store_tensors(event, Tensor::Role::Input);
}

void Capturer::on_library_end(const LibraryEvent& event) {
  ChangeListener::on_library_end(event);
  const std::lock_guard lock(mutex_);
  store_tensors(event, Tensor::Role::Output);
  writer_->library_call(event.call, event.operation, std::move(tensors_));
}

void Capturer::store_tensors(const LibraryEvent& event, Tensor::Role role) {
  for (size_t i = 0; i < event.places.size(); ++i) {
    const Tensor& tensor = event.operation.tensors[i];
    const TensorPlace& place = event.places[i];
    if (tensor.role != role) continue;
    if (selection_.narrows() || place.data == nullptr || !writer_->is_open()) continue;
    std::vector<std::byte> packed;
    std::vector<Shadow::Run> unwritten;
    packed.reserve(tensor.bytes());
    tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
      const uint64_t bytes = count * tensor.element_bytes();
      if (const uint64_t start = at - place.shadow_start; place.shadow != nullptr && !place.problem) {
        for (const Shadow::Run& run : place.shadow->unwritten(start, start + bytes))
          unwritten.push_back({run.offset - start + packed.size(), run.bytes});
      }
      const std::byte* first = place.data + static_cast<int64_t>(at - tensor.address);
      packed.insert(packed.end(), first, first + bytes);
    });
    tensors_[i] = writer_->image(packed, unwritten);
  }
}

void Capturer::on_load(const ModuleLoad& load) {
  const std::lock_guard lock(mutex_);
  std::erase_if(modules_, [](const auto& entry) { return entry.first.expired(); });
  Loaded loaded{std::string(load.assembler_options)};
  for (const AllocationRef& variable : load.variables)
    loaded.variables.push_back(allocations_.at(variable).id);
  modules_[load.module] = std::move(loaded);
}

bool Capturer::selects(const Launch& launch) const {
  return selection_.has_launch(launch.config.number, launch.program->kernel().function->name,
                               launch.config.grid);
}

Id Capturer::module_of(const Launch& launch) {
  Loaded& loaded = modules_.at(launch.program->module);
  if (!loaded.id)
    loaded.id = writer_->module(*launch.program->module, loaded.assembler_options, loaded.variables);
  return *loaded.id;
}

void Capturer::on_launch(const std::shared_ptr<const Launch>& launch) {
  if (launch->config.child != 0) return;  // replaying the host's launch makes these again
  const std::lock_guard lock(mutex_);
  const LaunchConfig& config = launch->config;
  Running& running = running_.emplace_back(Running{config.number, selects(*launch)});
  writer_->launch(config, launch->program->kernel().function->name,
                  running.selected ? std::optional(module_of(*launch)) : std::nullopt);
  // Another schedule, or other arithmetic, may take the kernel to a buffer that it does not touch this time.
  for (const AllocationRef& allocation : memory_.pointed_into(config.arguments)) reach(running, allocation);
}

void Capturer::on_reach(const AllocationRef& allocation, const Storage& /*storage*/) {
  const std::lock_guard lock(mutex_);
  for (Running& launch : running_) reach(launch, allocation);
}

void Capturer::reach(Running& launch, const AllocationRef& allocation) {
  const auto known = allocations_.find(allocation);
  if (known == allocations_.end() || !launch.reached.emplace(known->second.id, allocation).second) return;
  if (launch.selected) store(launch, allocation, Writer::When::Before);
}

void Capturer::on_launch_end(const Launch& launch, const LaunchResult& result) {
  if (result.children_follow) return;
  const std::lock_guard lock(mutex_);
  const auto running = std::ranges::find(running_, launch.config.number, &Running::number);
  // A launch that was stopped from outside is left without an end, since a replay may never come to one.
  const bool has_ended = result.interruption == Interruption::None;
  for (const auto& [id, allocation] : running->reached) {
    if (running->selected && has_ended) store(*running, allocation, Writer::When::After);
  }
  if (has_ended) writer_->launch_end(launch.config.number, result.fault);
  running_.erase(running);
}

void Capturer::store(const Running& launch, const AllocationRef& allocation, Writer::When when) {
  const DeviceMemory::Mapping mapping = memory_.map_whole(raw(allocation->start));
  const auto found = allocations_.find(allocation);
  if (!writer_->is_open() || mapping.allocation != allocation || found == allocations_.end()) return;
  Known& known = found->second;
  const std::vector<Shadow::Run> changes =
      known.image == Blob::None ? std::vector<Shadow::Run>{{0, allocation->bytes}} : changes_in(*allocation);
  if (running_.size() == 1) forget_changes_in(*allocation);  // another launch may still be writing there
  if (!changes.empty()) {
    known.pages.resize(pages_of(allocation->bytes));
    for (const auto& [offset, bytes] : changes)
      writer_->store_pages({mapping.storage->data() + offset, bytes}, offset, known.pages);
    if (const Shadow* shadow = mapping.storage->shadow())
      known.unwritten = unwritten_now(known.unwritten, changes, *shadow);
    known.image = writer_->image(known.pages, known.unwritten);
  }
  writer_->contents(launch.number, known.id, when, known.image, memory_.is_pool(allocation),
                    mapping.protected_ranges.get());
}

}  // namespace ptxemu::capture
