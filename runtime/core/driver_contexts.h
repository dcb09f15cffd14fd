// The driver API's contexts. They all share the one device, its memory and its legacy stream. A context only
// says what a thread may do, and which objects end with it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

namespace ptxemu::runtime {

struct DriverContext {
  uint64_t id = 0;
  unsigned flags = 0;
  unsigned references = 0;  // 0 once it is destroyed, and while the primary one is inactive
};

// Safe from any thread.
class DriverContexts {
 public:
  using Release = void (*)(void* object);

  static DriverContexts& get();

  void initialize() { is_initialized_ = true; }
  bool is_initialized() const { return is_initialized_; }
  // The runtime works in the current context. If there is none, it makes the primary one current.
  void enter_runtime();

  DriverContext* primary() { return primary_; }
  DriverContext* create(unsigned flags);
  DriverContext* find(const void* handle);  // null unless it ever was a context
  bool is_active(const DriverContext* context) const;
  bool any_is_active() const;
  void retain(DriverContext* context);
  bool drop(DriverContext* context);  // whether that was its last reference
  void deactivate(DriverContext* context);

  static std::vector<DriverContext*>& stack();  // this thread's
  static DriverContext* current() { return stack().empty() ? nullptr : stack().back(); }

  void adopt(void* object, Release release);  // into the current context
  void disown(const void* object);
  DriverContext* owner(const void* object);  // the primary one for whatever the runtime made
  void release_objects(const DriverContext* context);

 private:
  struct Owned {
    DriverContext* owner;
    Release release;
  };

  std::atomic<bool> is_initialized_ = false;
  mutable std::mutex mutex_;
  std::deque<DriverContext> contexts_{{.id = 1}};  // destroyed ones stay, so that a stale handle is known
  DriverContext* const primary_ = &contexts_.front();
  bool runtime_holds_primary_ = false;
  std::map<const void*, Owned> objects_;
};

}  // namespace ptxemu::runtime
