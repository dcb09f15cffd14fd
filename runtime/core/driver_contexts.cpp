#include "runtime/core/driver_contexts.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/core/environment.h"

namespace ptxemu::runtime {

// At most one way of waiting may be chosen.
bool DriverContext::are_valid(unsigned flags) {
  constexpr unsigned kAll = 0xFF;
  constexpr unsigned kWaysOfWaiting = 0x07;
  return (flags & ~kAll) == 0 && std::popcount(flags & kWaysOfWaiting) <= 1;
}

ApiResult<> DriverContext::set_flags(unsigned wanted) {
  if (!are_valid(wanted)) return invalid_value();
  flags = (wanted & ~kMapsHost) | (flags & kMapsHost);
  return {};
}

DriverContexts::DriverContexts() {
  pthread_atfork(nullptr, nullptr, [] {
    if (get().state_ == State::Initialized) get().state_ = State::Forked;
  });
}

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

void DriverContexts::set_current(DriverContext* context) {
  if (!stack().empty()) stack().pop_back();
  if (context != nullptr) stack().push_back(context);
}

DriverContext& DriverContexts::current_or_primary() {
  DriverContext* context = current();
  return context != nullptr ? *context : *get().primary();
}

ApiResult<> DriverContexts::initialize() {
  if (state_ == State::Fresh) {
    if (auto visible = check_visible_devices(); !visible) return visible;
    state_ = State::Initialized;
  }
  return check_initialized();
}

ApiResult<> DriverContexts::check_initialized() const {
  if (state_ == State::Initialized) return {};
  return Failure{Status::NotInitialized, state_ == State::Forked
                                             ? "a child of fork cannot use CUDA once its parent has"
                                             : "cuInit has not been called"};
}

void DriverContexts::activate(DriverContext* context) {
  if (context->is_active) return;
  context->id = ++activations_;
  context->is_active = true;
}

DriverContext* DriverContexts::create(unsigned flags) {
  const std::lock_guard lock(mutex_);
  DriverContext* context = &contexts_.emplace_back();
  context->flags = flags;
  context->references = 1;
  activate(context);
  has_several_ = true;
  return context;
}

DriverContext* DriverContexts::find(const void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(contexts_, handle, [](auto& each) -> const void* { return &each; });
  return found != contexts_.end() ? &*found : nullptr;
}

bool DriverContexts::any_is_active() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(contexts_, [](const DriverContext& each) { return each.is_active.load(); });
}

void DriverContexts::retain(DriverContext* context) {
  const std::lock_guard lock(mutex_);
  ++context->references;
  activate(context);
}

void DriverContexts::retain_for_runtime() {
  if (runtime_holds_primary_ && primary_->is_active) return;
  const std::lock_guard lock(mutex_);
  if (!runtime_holds_primary_.exchange(true)) ++primary_->references;
  activate(primary_);
}

bool DriverContexts::drop(DriverContext* context) {
  const std::lock_guard lock(mutex_);
  if (context->references == 0) return false;
  if (--context->references != 0) return true;
  if (context == primary_) runtime_holds_primary_ = false;
  deactivate(context);
  return true;
}

void DriverContexts::deactivate(DriverContext* context) {
  if (!context->is_active.exchange(false)) return;
  context->flags = 0;
  context->cache_preference = 0;
  context->limits.reset();
}

void DriverContexts::adopt(void* object, Release release) {
  const std::lock_guard lock(mutex_);
  if (object != nullptr) objects_[object] = {&current_or_primary(), release};
}

void DriverContexts::disown(const void* object) {
  const std::lock_guard lock(mutex_);
  objects_.erase(object);
}

DriverContext* DriverContexts::owner(const void* object) {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(object);
  return found != objects_.end() ? found->second.owner : nullptr;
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
