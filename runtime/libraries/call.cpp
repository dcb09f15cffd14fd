#include "runtime/libraries/call.h"

#include <driver_types.h>

#include <cstdio>

namespace ptxemu::libraries {

// A program's source has no _v2: the header adds it.
Call::Call(const char* name) : name_(name), library_(*library_of(name)) {
  invalid_value = library_.invalid_value;
  const std::string_view whole = name;
  if (const size_t version = whole.find("_v2"); version != std::string_view::npos) {
    std::snprintf(spelling_.data(), spelling_.size(), "%.*s%s", static_cast<int>(version), name,
                  name + version + 3);
    name_ = spelling_.data();
  }
}

void Call::refuse(int status, const std::string& problem) {
  status_ = status;
  if (!warns) return;
  host().report(name_, FindingKind::ApiError, false,
                fmt::format("{} failed with status {}: {}", name_, status, problem),
                "the call does nothing: check its arguments, and what it returns");
}

void Call::lack(std::string_view what) {
  if (!ok()) return;
  status_ = library_.not_supported;
  host().report(name_, FindingKind::Unsupported, true,
                fmt::format("{}{}{} is not supported", name_, what.empty() ? "" : " ", what), "");
}

bool Call::at_least(Named argument, int64_t least) {
  return require(argument >= least, "{} is {}, and must be at least {}", argument.name, argument.value,
                 least) &&
         fits(argument);
}

bool Call::fits(Named argument) {
  if (std::abs(argument.value) > INT32_MAX) lack(fmt::format("with {} beyond 32 bits", argument.name));
  return ok();
}

char Call::letter(Named option, std::string_view letters) {
  const bool is_known = static_cast<uint64_t>(option.value) < letters.size();
  require(is_known, "{} is {}, which it cannot be here", option.name, option.value);
  return letters[is_known ? option.value : 0];
}

void Call::give_property(libraryPropertyType property, int* value, const std::array<int, 3>& version) {
  letter(NAMED(property), "012");
  if (ok()) give(value, version[property]);
}

void Call::start_device() {
  if (host().start(name_) != cudaSuccess) answer(library_.not_initialized);
}

bool Call::is_on_host(const char* name, const void* pointer) {
  if (!given(name, pointer) || host().memory_at(pointer) != LibraryHost::Memory::Device) return ok();
  status_ = library_.invalid_value;
  host().report(
      name_, FindingKind::HostPointer, true,
      fmt::format("{} uses {} on the host, and it is in device memory", name_, name),
      "with a GPU the program crashes here: pass a host pointer, or set the pointer mode to the device");
  return false;
}

Scalar Call::scalar(const char* name, ElementType type, const void* pointer) {
  if (queue.scalars_are_on_device) return given(name, pointer), Scalar{name, type, pointer};
  return {name, type, nullptr, is_on_host(name, pointer) ? view_of(pointer, 1, type).get() : 0};
}

Operand Call::on_host(Operand operand) {
  waits_ = true;
  if (is_on_host(operand.tensor.name.c_str(), operand.place.pointer))
    operand.tensor.on_host = host().memory_at(operand.place.pointer) == LibraryHost::Memory::Pageable;
  return operand;
}

void Call::run(const Batch& batch, Body body) {
  if (ok() && batch.count > 0) enqueue(batch, std::move(body));
}

void Call::enqueue(const Batch& batch, Body body) {
  LibraryCode code = [batch, body = std::move(body)](LibraryContext& context) {
    for (int64_t first = 0; first < (batch.by_tables ? batch.count : 1); ++first) {
      Step step(context, first, batch.by_tables ? 1 : batch.count);
      body(step);
    }
  };
  take_outcome(host().enqueue(name_, queue.stream, std::move(code), std::exchange(waits_, false)));
}

void Call::take_outcome(int cuda_error) {
  if (cuda_error != cudaSuccess)
    answer(cuda_error == cudaErrorStreamCaptureUnsupported ? library_.internal_error
                                                           : library_.execution_failed);
}

}  // namespace ptxemu::libraries
