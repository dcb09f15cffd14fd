// One call of a stand-in, while the host is making it.
//
// A routine states its rules one after another. The first that is broken gives the call its status and a
// warning, and from then on the call does nothing. So a routine reads from top to bottom, with no returns.
#pragma once

#include <fmt/core.h>

#include <array>
#include <boost/preprocessor/arithmetic/dec.hpp>
#include <boost/preprocessor/punctuation/comma_if.hpp>
#include <boost/preprocessor/repetition/enum_shifted_params.hpp>
#include <memory>

#include "runtime/core/handle_table.h"
#include "runtime/cudart/forwarding.h"
#include "runtime/faces/libraries.h"
#include "runtime/faces/library_host.h"
#include "runtime/libraries/step.h"

namespace ptxemu::libraries {

inline LibraryHost& host() { return *ptxemu_library_host(); }

// What a library's handle holds, at the least.
struct Queue {
  static constexpr int kIfUnknown = 1;  // the status

  CUstream_st* stream = nullptr;
  bool scalars_are_on_device = false;
};

// A program's destructors may still use its handles.
template <class T>
runtime::HandleTable<T>& objects() {
  static auto* const table = new runtime::HandleTable<T>;
  return *table;
}

template <class Status, class... Parameters>
Status status_of(Status (*)(Parameters...));
template <auto kFunction>
using StatusOf = decltype(status_of(kFunction));

struct Batch {
  int64_t count = 1;
  bool by_tables = false;
};

class Call {
 public:
  using Body = std::function<void(Step&)>;

  explicit Call(const char* name);

  const NvidiaLibrary& library() const { return library_; }
  const char* name() const { return name_; }
  int status() const { return status_; }
  bool ok() const { return status_ == 0; }

  // ---- Rules. Each returns whether the call still stands. ----

  template <class... Arguments>
  bool require_or(int status, bool holds, fmt::format_string<const Arguments&...> problem,
                  const Arguments&... arguments) {
    if (!holds && ok()) refuse(status, fmt::format(problem, arguments...));
    return ok();
  }
  template <class... Arguments>
  bool require(bool holds, fmt::format_string<const Arguments&...> problem, const Arguments&... arguments) {
    return require_or(invalid_value, holds, problem, arguments...);
  }
  // For what NVIDIA's library does not support either.
  bool support(bool holds, std::string_view what) {
    return require_or(library_.not_supported, holds, "{} does not support {}", library_.title, what);
  }
  bool given(const char* name, const void* pointer) {
    return require(pointer != nullptr, "{} is a null pointer", name);
  }
  bool is_on_host(const char* name, const void* pointer);
  bool at_least(Named argument, int64_t least);
  bool size(Named argument) { return at_least(argument, 0); }
  bool leading(Named ld, int64_t rows) { return at_least(ld, std::max<int64_t>(rows, 1)); }
  bool step(Named increment) { return require(increment != 0, "{} is 0", increment.name) && fits(increment); }
  bool fits(Named argument);  // in the 32 bits that OpenBLAS has
  // The letter at an enumerator's value.
  char letter(Named option, std::string_view letters);

  // What NVIDIA's library would do, and we cannot. `what` follows the function's name.
  void lack(std::string_view what);
  void answer(int status) { status_ = ok() ? status : status_; }  // for one that is no mistake

  // ---- Objects ----

  template <class T, class Handle>
  void create(Handle* handle, T object = {}) {
    if (given("the handle", handle))
      *handle = static_cast<Handle>(objects<T>().add(std::make_shared<T>(std::move(object))));
  }
  // A blank one if there is none.
  template <class T>
  std::shared_ptr<T> find(const char* what, const void* handle, int otherwise) {
    std::shared_ptr<T> found = objects<T>().find(handle);
    require_or(otherwise, found != nullptr, "{} has been destroyed, or was never created", what);
    return found ? found : std::make_shared<T>();
  }
  template <class T>
  void destroy(const void* handle) {
    if (handle != nullptr || std::is_base_of_v<Queue, T>)
      find<T>("the object", handle, library_.not_initialized);
    objects<T>().remove(handle);
  }
  template <class T, class Value>
  void give(T* result, const Value& value) {
    if (given("the result", result)) *result = static_cast<T>(value);
  }
  void give_property(libraryPropertyType property, int* value, const std::array<int, 3>& version);
  void start_device();

  // ---- Work ----

  // These two go by the pointer mode. A result on the host makes the call wait.
  Scalar scalar(const char* name, ElementType type, const void* pointer);
  Operand on_either_side(Operand operand) {
    return queue.scalars_are_on_device ? operand : on_host(std::move(operand));
  }
  Operand on_host(Operand operand);
  void wait() { waits_ = true; }

  void run(Body body) { run({}, std::move(body)); }
  void run(const Batch& batch, Body body);
  void take_outcome(int cuda_error);

  Queue queue;
  int invalid_value = 0;  // the status
  bool warns = true;      // not in a call that only asks whether another would work

 protected:
  void enqueue(const Batch& batch, Body body);  // even if the call has failed

 private:
  void refuse(int status, const std::string& problem);

  std::array<char, 64> spelling_{};
  const char* name_;
  const NvidiaLibrary& library_;
  int status_ = 0;
  bool waits_ = false;
};

template <class Handle>
class CallWith : public Call {
 public:
  CallWith(const char* name, const void* opened)
      : Call(name), handle(find<Handle>("the handle", opened, Handle::kIfUnknown)) {
    queue = *handle;
  }

  const std::shared_ptr<Handle> handle;
};

// ---- Bodies that most libraries have ----

constexpr int kRuntimeVersion = 13'000;

void ignore(Call& /*call*/, const auto&... /*arguments*/) {}
void set_stream(auto& call, CUstream_st* stream) { call.handle->stream = stream; }
void get_stream(auto& call, CUstream_st** stream) { call.give(stream, call.queue.stream); }
void set_pointer_mode(auto& call, int mode) {
  if (call.require(mode == 0 || mode == 1, "{} is no pointer mode", mode))
    call.handle->scalars_are_on_device = mode == 1;
}
void get_pointer_mode(auto& call, auto* mode) { call.give(mode, call.queue.scalars_are_on_device); }

template <class T>
void create_object(Call& call, auto* handle) {
  if constexpr (std::is_base_of_v<Queue, T>) call.start_device();
  call.create<T>(handle);
}
template <class T>
void destroy_object(Call& call, const void* handle) {
  call.destroy<T>(handle);
}

}  // namespace ptxemu::libraries

#define NAMED(argument) \
  ptxemu::libraries::Named { #argument, static_cast < int64_t>(argument) }

// Defines one of NVIDIA's functions. `body` gets a Call, any further arguments here, and the function's own.
#define STAND_IN(function, count, body, ...)                                \
  PTXEMU_STAND_IN(function, count, ptxemu::libraries::Call call(#function), \
                  body(call __VA_OPT__(, ) __VA_ARGS__, ARGUMENTS(count)))
// The same for one whose first argument is a handle, which `Opened` takes.
#define STAND_IN_WITH(Opened, function, count, body, ...)                                     \
  PTXEMU_STAND_IN(function, count, Opened call(#function, argument0),                         \
                  body(call __VA_OPT__(, ) __VA_ARGS__ BOOST_PP_COMMA_IF(BOOST_PP_DEC(count)) \
                           BOOST_PP_ENUM_SHIFTED_PARAMS(count, argument)))
#define PTXEMU_STAND_IN(function, count, open, ...)                                           \
  extern "C" ptxemu::libraries::StatusOf<function> function(PARAMETERS_OF(function, count)) { \
    open;                                                                                     \
    __VA_ARGS__;                                                                              \
    return static_cast<ptxemu::libraries::StatusOf<function>>(call.status());                 \
  }
