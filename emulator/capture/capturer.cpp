#include "emulator/capture/capturer.h"

#include <algorithm>

namespace ptxemu::capture {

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
  const std::lock_guard lock(mutex_);
  if (const auto known = allocations_.extract(allocation))
    writer_->release(known.mapped().id, allocation->released_by);
}

void Capturer::forget_image(const AllocationRef& allocation) {
  if (const auto known = allocations_.find(allocation); known != allocations_.end())
    known->second.image = Blob::None;
}

void Capturer::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& /*from*/) {
  const std::lock_guard lock(mutex_);
  forget_image(to.allocation);
  writer_->copy(copy);
}

void Capturer::on_memset(const Memset& memset, const TransferSide& to) {
  const std::lock_guard lock(mutex_);
  forget_image(to.allocation);
  writer_->set(memset);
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
  forget_image(allocation);
}

void Capturer::on_launch_end(const Launch& launch, const LaunchResult& result) {
  if (result.children_follow) return;
  const std::lock_guard lock(mutex_);
  const auto running = std::ranges::find(running_, launch.config.number, &Running::number);
  // A launch that was stopped from outside is left without an end, since a replay may never come to one.
  const bool has_ended = result.interruption == Interruption::None;
  for (const auto& [id, allocation] : running->reached) {
    forget_image(allocation);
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
  if (known.image == Blob::None || allocation->host_can_touch()) {
    const Shadow* shadow = mapping.storage->shadow();
    known.image = writer_->image(
        {mapping.storage->data(), allocation->bytes},
        shadow != nullptr ? shadow->unwritten(0, allocation->bytes) : std::vector<Shadow::Run>());
  }
  writer_->contents(launch.number, known.id, when, known.image, memory_.is_pool(allocation),
                    mapping.protected_ranges.get());
}

}  // namespace ptxemu::capture
