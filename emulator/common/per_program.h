#pragma once

#include <memory>
#include <unordered_map>

namespace ptxemu {

struct Program;

// Something for each program, for no longer than it lives.
template <class T>
class PerProgram {
 public:
  // A new one is made from the arguments.
  T& at(const std::shared_ptr<const Program>& program, const auto&... arguments) {
    if (T* known = find(program.get())) return *known;
    if (entries_.size() >= sweep_at_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.program.expired(); });
      sweep_at_ = 2 * entries_.size() + 1;
    }
    const Program* key = program.get();
    return entries_.insert_or_assign(key, Entry{program, T(arguments...)}).first->second.value;
  }
  T* find(const Program* program) {
    const auto found = entries_.find(program);
    return found != entries_.end() && !found->second.program.expired() ? &found->second.value : nullptr;
  }

 private:
  struct Entry {
    std::weak_ptr<const Program> program;
    T value;
  };

  std::unordered_map<const Program*, Entry> entries_;
  size_t sweep_at_ = 0;
};

}  // namespace ptxemu
