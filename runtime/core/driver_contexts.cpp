#include "runtime/core/driver_contexts.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "runtime/core/host_call.h"

namespace ptxemu::runtime {

DriverContexts& DriverContexts::get() {
  static DriverContexts& contexts = *new DriverContexts;
  return contexts;
}

// Not thread_local, which would be destroyed before the program's static destructors call us.
std::vector<DriverContext*>& DriverContexts::stack() {
  using Stack = std::vector<DriverContext*>;
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* stack) { delete static_cast<Stack*>(stack); });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new Stack);
  return *static_cast<Stack*>(pthread_getspecific(key));
}

void DriverContexts::enter_runtime() {
  if (OuterCall::name() != nullptr) return;
  initialize();
  if (stack().empty()) stack().push_back(primary_);
  if (current() != primary_) return;
  const std::lock_guard lock(mutex_);
  if (!std::exchange(runtime_holds_primary_, true)) ++primary_->references;
}

DriverContext* DriverContexts::create(unsigned flags) {
  const std::lock_guard lock(mutex_);
  return &contexts_.emplace_back(DriverContext{contexts_.size() + 1, flags, 1});
}

DriverContext* DriverContexts::find(const void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(contexts_, handle, [](auto& each) -> const void* { return &each; });
  return found != contexts_.end() ? &*found : nullptr;
}

bool DriverContexts::is_active(const DriverContext* context) const {
  const std::lock_guard lock(mutex_);
  return context->references != 0;
}

bool DriverContexts::any_is_active() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(contexts_, [](const DriverContext& each) { return each.references != 0; });
}

void DriverContexts::retain(DriverContext* context) {
  const std::lock_guard lock(mutex_);
  ++context->references;
}

bool DriverContexts::drop(DriverContext* context) {
  const std::lock_guard lock(mutex_);
  if (context->references == 0 || --context->references != 0) return false;
  if (context == primary_) runtime_holds_primary_ = false;
  return true;
}

void DriverContexts::deactivate(DriverContext* context) {
  const std::lock_guard lock(mutex_);
  context->references = 0;
  if (context == primary_) runtime_holds_primary_ = false;
}

void DriverContexts::adopt(void* object, Release release) {
  const std::lock_guard lock(mutex_);
  if (object != nullptr) objects_[object] = {current() != nullptr ? current() : primary_, release};
}

void DriverContexts::disown(const void* object) {
  const std::lock_guard lock(mutex_);
  objects_.erase(object);
}

DriverContext* DriverContexts::owner(const void* object) {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(object);
  return found != objects_.end() ? found->second.owner : primary_;
}

void DriverContexts::release_objects(const DriverContext* context) {
  std::vector<std::pair<const void*, Release>> doomed;
  std::unique_lock lock(mutex_);
  std::erase_if(objects_, [&](const auto& entry) {
    if (entry.second.owner == context) doomed.emplace_back(entry.first, entry.second.release);
    return entry.second.owner == context;
  });
  lock.unlock();
  for (const auto& [object, release] : doomed) release(const_cast<void*>(object));
}

}  // namespace ptxemu::runtime
