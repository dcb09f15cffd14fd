// The driver's state in this process: whether it has been initialised, and its contexts.
//
// All contexts share the one device, its address space and its sticky error. Each has its own settings and
// its own legacy stream, and what is made in it ends with it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/core/limits.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

struct DriverContext {
  static constexpr unsigned kMapsHost = 0x08;        // CU_CTX_MAP_HOST
  static constexpr unsigned kSyncsTransfers = 0x80;  // CU_CTX_SYNC_MEMOPS

  static bool are_valid(unsigned flags);
  ApiResult<> set_flags(unsigned wanted);  // but for kMapsHost, which only its creation sets

  std::atomic<bool> is_active = false;
  std::atomic<uint64_t> id = 0;  // the primary one gets another each time that it becomes active
  std::atomic<unsigned> flags = 0;
  std::atomic<int> cache_preference = 0;
  Limits limits;
  unsigned references = 0;  // a reset leaves them
};

// Safe from any thread.
class DriverContexts {
 public:
  using Release = void (*)(void* object);

  static DriverContexts& get();

  ApiResult<> initialize();
  ApiResult<> check_initialized() const;

  DriverContext* primary() { return primary_; }
  DriverContext* create(unsigned flags);
  DriverContext* find(const void* handle);  // null unless it ever was a context
  bool has_several() const { return has_several_; }
  bool any_is_active() const;
  void retain(DriverContext* context);
  void retain_for_runtime();          // the primary one, of which the runtime holds one reference at most
  bool drop(DriverContext* context);  // false if it had no reference; it ends with its last
  static void deactivate(DriverContext* context);

  static std::vector<DriverContext*>& stack();  // this thread's
  static DriverContext* current() { return stack().empty() ? nullptr : stack().back(); }
  static void set_current(DriverContext* context);  // in place of the last; null only removes that
  static DriverContext& current_or_primary();

  // For modules, which the core does not tell from libraries.
  void adopt(void* object, Release release);  // into the current context
  void disown(const void* object);
  DriverContext* owner(const void* object);  // null if it has none
  void release_objects(const DriverContext* context);

 private:
  enum class State : uint8_t { Fresh, Initialized, Forked };
  struct Owned {
    DriverContext* owner;
    Release release;
  };

  DriverContexts();
  void activate(DriverContext* context);

  std::atomic<State> state_ = State::Fresh;
  mutable std::mutex mutex_;
  std::deque<DriverContext> contexts_;  // destroyed ones stay, so that a stale handle is known
  DriverContext* const primary_ = &contexts_.emplace_back();
  std::atomic<bool> has_several_ = false;
  std::atomic<bool> runtime_holds_primary_ = false;
  uint64_t activations_ = 0;
  std::map<const void*, Owned> objects_;
};

// Whether something that belongs to this context, if to any, has ended with it.
inline bool has_ended(const DriverContext* context) { return context != nullptr && !context->is_active; }

}  // namespace ptxemu::runtime
