#include "python/native/allocators.h"

#include <mutex>

#include "python/native/interpreter.h"
#include "python/native/tensors.h"

namespace ptxemu::python {
namespace {

thread_local std::shared_ptr<std::byte> offered;
thread_local uint64_t offered_bytes = 0;

// An allocation may end on any thread, and under the runtime's locks. So its tensor waits here for Python's.
struct Spent {
  std::mutex mutex;
  std::vector<PyObject*> tensors;
};
Spent& spent = *new Spent;

std::shared_ptr<std::byte> take_offer(uint64_t bytes) {
  return bytes == offered_bytes ? std::move(offered) : nullptr;
}

}  // namespace

Object offer_memory(const Arguments& arguments) {
  offered = nullptr;
  if (arguments[0].is_none()) return none();
  offered_bytes = arguments[1].integer();
  std::byte* start = TensorView::of(arguments[0]).start();
  offered = {start, [tensor = arguments[0].release()](std::byte*) {
               const std::lock_guard lock(spent.mutex);
               spent.tensors.push_back(tensor);
             }};
  return none();
}

void drop_spent_tensors() {
  std::unique_lock lock(spent.mutex);
  const std::vector<PyObject*> tensors = std::exchange(spent.tensors, {});
  lock.unlock();
  for (PyObject* tensor : tensors) Py_DECREF(tensor);
}

// Arguments that we have no use for are left out, which the calling convention allows.
Object allocator_functions(const Arguments& /*arguments*/) {
  const auto address = [](auto function) { return reinterpret_cast<unsigned long long>(+function); };
  return Object(Py_BuildValue("{sKsKsKsKsKsK}",  //
                              "allocate", address([](size_t bytes, int, CUstream_st* stream) {
                                return host().allocate("PyTorch", bytes, stream, take_offer(bytes));
                              }),                                                                         //
                              "free", address([](void* array) { host().free("PyTorch", array); }),        //
                              "set_record_stream_fn", address([](void* array) { host().share(array); }),  //
                              "set_reset_fn", address([] { host().empty_cache(); }),                      //
                              "set_begin_allocate_to_pool", address([] { host().count_graphs(1); }),      //
                              "set_release_pool", address([] { host().count_graphs(-1); })));
}

Object allocate_for_cupy(const Arguments& arguments) {
  auto* stream = reinterpret_cast<CUstream_st*>(arguments[1].integer());
  return Object(PyLong_FromVoidPtr(host().allocate("CuPy", arguments[0].integer(), stream, nullptr)));
}

Object free_for_cupy(const Arguments& arguments) {
  host().free("CuPy", reinterpret_cast<void*>(arguments[0].integer()));
  return none();
}

Object memory_figures(const Arguments& arguments) {
  const auto [bytes, most_bytes, arrays] = host().figures(arguments[0].is_true());
  return Object(Py_BuildValue("KKK", bytes, most_bytes, arrays));
}

}  // namespace ptxemu::python
