#include "python/native/allocators.h"

#include "python/native/interpreter.h"

namespace ptxemu::python {

// Arguments that we have no use for are left out, which the calling convention allows.
Object allocator_functions(const Arguments& /*arguments*/) {
  const auto address = [](auto function) { return reinterpret_cast<unsigned long long>(+function); };
  return Object(Py_BuildValue("{sKsKsKsKsKsK}",  //
                              "allocate", address([](size_t bytes, int, CUstream_st* stream) {
                                return host().allocate("PyTorch", bytes, stream);
                              }),                                                                         //
                              "free", address([](void* array) { host().free("PyTorch", array); }),        //
                              "set_record_stream_fn", address([](void* array) { host().share(array); }),  //
                              "set_reset_fn", address([] { host().empty_cache(); }),                      //
                              "set_begin_allocate_to_pool", address([] { host().count_graphs(1); }),      //
                              "set_release_pool", address([] { host().count_graphs(-1); })));
}

Object allocate_for_cupy(const Arguments& arguments) {
  auto* stream = reinterpret_cast<CUstream_st*>(arguments[1].integer());
  return Object(PyLong_FromVoidPtr(host().allocate("CuPy", arguments[0].integer(), stream)));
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
