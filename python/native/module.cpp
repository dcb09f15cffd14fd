// ptxemu_glue._native. _native.pyi says what each function does.
#include "frontend/cubin.h"
#include "python/native/allocators.h"
#include "python/native/call.h"
#include "python/native/draws.h"
#include "python/native/interpreter.h"
#include "python/native/tensors.h"

namespace ptxemu::python {
namespace {

Object with_ptx(const Arguments& arguments) {
  const PtxSource source{arguments[1].text(), std::string(arguments[2].bytes())};
  const std::string longer = cubin::with_ptx(std::string(arguments[0].bytes()), {&source, 1});
  return Object(PyBytes_FromStringAndSize(longer.data(), std::ssize(longer)));
}

Object settle(const Arguments& /*arguments*/) {
  std::optional<Unlocked> unlocked(std::in_place);
  host().settle();
  unlocked.reset();
  return none();
}

Object report_unsupported(const Arguments& arguments) {
  host().report_unsupported(arguments[0].text(), arguments[1].text());
  return none();
}

}  // namespace
}  // namespace ptxemu::python

PyMODINIT_FUNC PyInit__native() {
  using namespace ptxemu::python;
  static PyMethodDef functions[] = {method<with_ptx>("with_ptx"),
                                    method<settle>("settle"),
                                    method<report_unsupported>("report_unsupported"),
                                    method<name_arguments>("name_arguments"),
                                    method<follow_autograd>("follow_autograd"),
                                    method<allocator_functions>("allocator_functions"),
                                    method<offer_memory>("offer_memory"),
                                    method<allocate_for_cupy>("allocate_for_cupy"),
                                    method<free_for_cupy>("free_for_cupy"),
                                    method<memory_figures>("memory_figures"),
                                    method<use_tensors>("use_tensors"),
                                    method<borrow>("borrow"),
                                    method<begin_call>("begin_call"),
                                    method<draw>("draw"),
                                    {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_native", nullptr, -1, functions};
  try {
    Object module(PyModule_Create(&definition));
    return PyModule_AddObjectRef(module.get(), "Call", make_call_type().get()) == 0 ? module.release()
                                                                                    : nullptr;
  } catch (const ErrorIsSet&) {
    return nullptr;
  }
}
