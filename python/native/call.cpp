#include "python/native/call.h"

#include <cstring>

#include "python/native/allocators.h"
#include "python/native/interpreter.h"
#include "python/native/tensors.h"

namespace ptxemu::python {
namespace {

using Role = Tensor::Role;

// No label of the glue's is either of these.
constexpr uint8_t kOnlyOfInputs = 0;
constexpr uint8_t kOnlyOfOutputs = 1;

class Call {
 public:
  Call(HostCallRef record, CUstream_st* stream, bool is_captured, LibraryContext* context = nullptr)
      : record_(std::move(record)), stream_(stream), is_captured_(is_captured), context_(context) {}

  Object is_captured(const Arguments& /*arguments*/) { return Object(PyBool_FromLong(is_captured_)); }
  Object lend(const Arguments& arguments);
  Object unwritten(const Arguments& /*arguments*/) { return unwritten_.is_none() ? none() : unwritten_; }
  Object write(const Arguments& arguments);
  Object submit(const Arguments& arguments);
  Object capture(const Arguments& arguments);

 private:
  struct Output {
    Tensor tensor;
    const std::byte* source = nullptr;  // laid out alike
  };

  void note_unwritten(const Tensor& tensor, const Loan& loan, const Object& alias);

  HostCallRef record_;
  CUstream_st* stream_;
  bool is_captured_;
  LibraryContext* context_;  // in a graph, where its turn has come already
  std::vector<Tensor> inputs_;
  std::vector<Output> outputs_;
  std::vector<Object> kept_;  // whose bytes those point to
  Object unwritten_;
};

struct CallObject {
  PyObject head;
  Call call;
};

PyObject* call_type = nullptr;

Object wrap(Call call) {
  Object object(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(call_type), 0));
  new (&reinterpret_cast<CallObject*>(object.get())->call) Call(std::move(call));
  return object;
}

void destroy(PyObject* object) {
  reinterpret_cast<CallObject*>(object)->call.~Call();
  PyObject_Free(object);
  Py_DECREF(call_type);
}

template <Object (Call::*kMethod)(const Arguments&)>
Object on_call(const Arguments& arguments) {
  return (reinterpret_cast<CallObject*>(arguments.self)->call.*kMethod)(arguments);
}

void Call::note_unwritten(const Tensor& tensor, const Loan& loan, const Object& alias) {
  const uint64_t size = tensor.element_bytes();
  std::string marks(tensor.span().bytes / size, 0);
  for (const auto& [start, end] : loan.unwritten)
    std::fill(&marks[(start - tensor.address) / size], &marks[(end - 1 - tensor.address) / size] + 1, 1);
  if (unwritten_.is_none()) unwritten_ = Object(PyList_New(0));
  const Object mask(PyByteArray_FromStringAndSize(marks.data(), std::ssize(marks)));
  if (PyList_Append(unwritten_.get(), Object(PyTuple_Pack(2, alias.get(), mask.get())).get()) != 0)
    throw ErrorIsSet();
}

Object Call::lend(const Arguments& arguments) {
  const TensorView view = TensorView::of(arguments[0]);
  Tensor tensor = view.described(view.order(), arguments[2].bytes(), kOnlyOfInputs);
  tensor.name = arguments[1].text();
  Object alias = arguments[0];
  if (tensor.on_host) {
    kept_.push_back(alias);
  } else {
    Loan loan = host().lend(tensor);
    // Memory that is not there is for the checks to report.
    if (!loan.data) loan.data = {static_cast<std::byte*>(std::calloc(tensor.span().bytes + 1, 1)), std::free};
    if (!loan.data) throw std::bad_alloc();
    alias = view.over(loan.data, TensorView::kHost);
    if (arguments[3].is_true() && !loan.unwritten.empty()) note_unwritten(tensor, loan, alias);
  }
  if (arguments[3].is_true()) inputs_.push_back(std::move(tensor));
  return alias;
}

Object Call::write(const Arguments& arguments) {
  const TensorView view = TensorView::of(arguments[0]);
  const std::vector<int> order = view.order();
  Output output{view.described(order, arguments[2].bytes(), kOnlyOfOutputs)};
  output.tensor.name = arguments[1].text();
  output.tensor.role = Role::Output;
  if (const Object source = arguments[3]; !source.is_none()) {
    const TensorView from = TensorView::of(source);
    if (from.rank != view.rank || from.element_bytes() != view.element_bytes() ||
        from.device != TensorView::kHost || !std::ranges::all_of(order, [&](int i) {
          return from.shape[i] == view.shape[i] && from.strides[i] == view.strides[i];
        }))
      throw std::logic_error("ptxemu: a result is not laid out as its target is");
    output.source = from.start();
    kept_.push_back(source);
  }
  if (!arguments[4].is_none()) {
    std::vector<UnwrittenRun>& runs = output.tensor.unwritten;
    TensorView::of(arguments[4]).described(order).each_run([&](uint64_t rank, uint64_t at, uint64_t count) {
      for (uint64_t i = 0; i < count; ++i) {
        const uint8_t mark = reinterpret_cast<const uint8_t*>(at)[i];
        if (mark == 0) continue;
        if (runs.empty() || runs.back().rank + runs.back().count != rank + i ||
            runs.back().is_moved != (mark == 1))
          runs.push_back({rank + i, 0, mark == 1});
        ++runs.back().count;
      }
    });
  }
  outputs_.push_back(std::move(output));
  return none();
}

Object Call::submit(const Arguments& arguments) {
  const Object body = arguments[0];
  const bool synchronizes = arguments[1].is_true();
  Object result = none();
  PendingError error;
  const std::vector<Output> outputs = std::exchange(outputs_, {});
  const auto run_body = [&] {
    const Locked locked;
    PyObject* given = PyObject_CallNoArgs(body.get());
    given != nullptr ? void(result = Object(given)) : error.take();
  };
  const LibraryCode code = [&](LibraryContext& context) {
    context.be_operator();
    for (Tensor& input : inputs_) context.declare(body.is_none() ? std::move(input) : input);
    std::vector<std::byte*> targets;
    for (const Output& output : outputs) targets.push_back(context.declare(output.tensor));
    context.compute([&] {
      if (!body.is_none()) return run_body();
      for (size_t i = 0; i < outputs.size(); ++i) {
        const Tensor& tensor = outputs[i].tensor;
        if (targets[i] == outputs[i].source) continue;
        tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
          std::memcpy(targets[i] + (at - tensor.address), outputs[i].source + (at - tensor.address),
                      count * tensor.element_bytes());
        });
      }
    });
  };

  if (context_ != nullptr) {
    code(*context_);
  } else {
    const WorkNeedingLock work(!body.is_none());
    const Unlocked unlocked;
    host().run(record_, stream_, code, synchronizes);
  }
  if (error.raise()) throw ErrorIsSet();
  return result;
}

// Graphs are destroyed on any thread, and even after Python has ended.
struct Replay {
  explicit Replay(Object callable) : function(callable.release()) {}
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() {
    if (Py_IsInitialized() == 0) return;
    const Locked locked;
    Py_DECREF(function);
  }

  PyObject* function;
  WorkNeedingLock work{true};
};

Object Call::capture(const Arguments& arguments) {
  host().capture(record_, stream_,
                 [replay = std::make_shared<Replay>(arguments[0])](LibraryContext& context) {
                   if (Py_IsInitialized() == 0) return;
                   const Locked locked;
                   try {
                     const Object done(PyObject_CallFunctionObjArgs(
                         replay->function, wrap({nullptr, nullptr, false, &context}).get(), nullptr));
                   } catch (const ErrorIsSet&) {
                     PendingError error;
                     error.take();
                     context.refuse(Complaint{.text = "fails in a graph: " + error.text()});
                     error.raise();
                     PyErr_Clear();
                   }
                 });
  return none();
}

}  // namespace

Object make_call_type() {
  static PyMethodDef methods[] = {method<on_call<&Call::is_captured>>("is_captured"),
                                  method<on_call<&Call::lend>>("lend"),
                                  method<on_call<&Call::unwritten>>("unwritten"),
                                  method<on_call<&Call::write>>("write"),
                                  method<on_call<&Call::submit>>("submit"),
                                  method<on_call<&Call::capture>>("capture"),
                                  {}};
  PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(destroy)}, {Py_tp_methods, methods}, {}};
  PyType_Spec spec{"ptxemu_glue._native.Call", sizeof(CallObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  call_type = Object(PyType_FromSpec(&spec)).release();
  return Object::borrowed(call_type);
}

Object begin_call(const Arguments& arguments) {
  drop_spent_tensors();
  HostCallRef record = host().record(arguments[0].text());
  CUstream_st* stream = current_stream();
  std::optional<Unlocked> unlocked(std::in_place);
  const bool is_captured = !host().await_turn(stream);
  unlocked.reset();
  return wrap({std::move(record), stream, is_captured});
}

}  // namespace ptxemu::python
