// What a function returns.
#pragma once

#include "replay/debug/language/scopes.h"

namespace ptxemu::debug {

// A call that is under way in one thread. It outlasts the moment at which it was seen.
class PendingCall {
 public:
  // Nothing for a function that is inlined, and so leaves no value in a known place, or that is void.
  static std::optional<PendingCall> of(const ModuleCode& code, const StackFrame& frame, unsigned lane);

  bool has_returned(const Moment& moment) const { return moment.frame.depth < depth_; }
  // At the thread's first moment after the return. No bytes if the PTX does not return the whole value.
  TypedValue value(const Moment& moment, unsigned lane) const;

 private:
  PendingCall(TypeRef type, uint32_t depth) : type_(std::move(type)), depth_(depth) {}

  TypeRef type_;
  uint32_t depth_;
  std::vector<uint32_t> offsets_;    // of each of its bytes, among the caller's parameters
  std::optional<uint64_t> address_;  // or else where the callee builds it
};

}  // namespace ptxemu::debug
