#pragma once

#include <mutex>
#include <unordered_set>

namespace ptxemu::runtime {

// A base for objects that others own, and whose address is their handle. A stale or wild one finds nothing.
template <class T>
class Registered {
 public:
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;

  static T* find(const void* handle) {
    const std::lock_guard lock(table().mutex);
    return table().live.contains(handle)
               ? static_cast<T*>(static_cast<Registered*>(const_cast<void*>(handle)))
               : nullptr;
  }

  void* handle() const { return const_cast<Registered*>(this); }

 private:
  friend T;

  struct Table {
    std::mutex mutex;
    std::unordered_set<const void*> live;
  };

  static Table& table() {
    static Table& made = *new Table;
    return made;
  }

  Registered() {
    const std::lock_guard lock(table().mutex);
    table().live.insert(this);
  }

  ~Registered() {
    const std::lock_guard lock(table().mutex);
    table().live.erase(this);
  }
};

}  // namespace ptxemu::runtime
