// How the journal stores a finding. One list of fields for each type serves both directions.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "emulator/checks/finding.h"
#include "emulator/common/host_stack.h"
#include "report/host_symbolizer.h"
#include "report/summary.h"
#include "support/bytes.h"
#include "support/sources.h"

namespace ptxemu::wire {

void fields(auto& io, CodeAddress& x) { io(x.object, x.offset); }
void fields(auto& io, PtxPlace& x) { io(x.module, x.line, x.instruction); }
void fields(auto& io, Related& x) { io(x.role, x.message, x.place); }
void fields(auto& io, ThreadName& x) { io(x.kernel, x.launch, x.block, x.thread, x.child); }
void fields(auto& io, OperandValue& x) { io(x.name, x.type, x.bits, x.text); }
void fields(auto& io, Finding& x) {
  io(x.kind, x.severity, x.message, x.hint, x.location, x.thread, x.operands, x.related, x.count, x.cause);
}
void fields(auto& io, RunSummary& x) {
  io(x.program, x.launches, x.reached_emulator, x.checks_off, x.notes, x.suppressed, x.finished,
     x.ran_out_of_memory);
}

template <class T>
concept Plain = std::has_unique_object_representations_v<T> || std::is_same_v<T, bool>;

class Writer {
 public:
  void operator()(const auto&... values) { (put(values), ...); }
  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      bytes_.append(object_bytes(value));
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }
  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  void put(const std::set<std::string>& items) { put(std::vector(items.begin(), items.end())); }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  void put(const SourceFrame& frame) {
    (*this)(frame.function, frame.file, frame.line, frame.column, build_time_of(frame.file));
  }
  void put(const Place& place) {
    const HostStack* known = place.call ? place.call->stack.get() : nullptr;
    (*this)(known != nullptr && !place.ptx && place.stack.empty() ? known->frames : place.stack, place.ptx,
            place.call != nullptr);
    if (!place.call) return;
    (*this)(place.call->sequence, place.call->api,
            known != nullptr ? std::vector<CodeAddress>() : locate(*place.call));
  }

  std::string bytes_;
};

// A host place comes back with its `stack` filled in. Past the end, everything reads as zero.
class Reader {
 public:
  Reader(std::string_view bytes, HostSymbolizer& symbolizer) : bytes_(bytes), symbolizer_(symbolizer) {}

  void operator()(auto&... values) { (get(values), ...); }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  std::string_view take(size_t count) {
    overran_ |= count > bytes_.size();
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(taken.size());
    return taken;
  }
  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      const std::string_view taken = take(sizeof value);
      if (!overran_) std::memcpy(&value, taken.data(), sizeof value);
    } else {
      fields(*this, value);
    }
  }
  void get(std::string& text) { text = take(next<size_t>()); }
  template <class T>
  void get(std::vector<T>& items) {
    for (auto count = next<size_t>(); count > 0 && !overran_; --count) get(items.emplace_back());
  }
  void get(std::set<std::string>& items) {
    for (std::string& item : next<std::vector<std::string>>()) items.insert(std::move(item));
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }
  void get(SourceFrame& frame) {
    (*this)(frame.function, frame.file, frame.line, frame.column);
    note_build(frame.file, next<FileTime>());
  }
  void get(Place& place) {
    (*this)(place.stack, place.ptx);
    if (!next<bool>()) return;
    HostCall call;
    std::vector<CodeAddress> addresses;
    (*this)(call.sequence, call.api, addresses);
    place.call = std::make_shared<HostCall>(std::move(call));
    if (!place.ptx && place.stack.empty()) place.stack = symbolizer_.stack(addresses);
  }

  std::string_view bytes_;
  HostSymbolizer& symbolizer_;
  bool overran_ = false;
};

}  // namespace ptxemu::wire
