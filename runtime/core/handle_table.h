#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

namespace ptxemu::runtime {

// The objects that a program holds handles to. A stale or wild handle finds nothing, and is never followed.
template <class T>
class HandleTable {
 public:
  void* add(std::shared_ptr<T> object) {
    void* handle = object.get();
    add_as(handle, std::move(object));
    return handle;
  }

  void add_as(const void* handle, std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex_);
    objects_[handle] = std::move(object);
  }

  std::shared_ptr<T> find(const void* handle) const {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  bool remove(const void* handle) {
    const std::lock_guard lock(mutex_);
    return objects_.erase(handle) != 0;
  }

  void for_each(auto visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : objects_) visit(*entry.second);
  }

  void remove_if(auto is_doomed) {
    const std::lock_guard lock(mutex_);
    std::erase_if(objects_, [&](const auto& entry) { return is_doomed(*entry.second); });
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<const void*, std::shared_ptr<T>> objects_;
};

}  // namespace ptxemu::runtime
