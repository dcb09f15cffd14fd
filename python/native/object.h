// The little of Python's stable C API that needs wrapping: references, the lock and errors.
#pragma once

#include <Python.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

extern "C" int PyGILState_Check();  // every release exports it

namespace ptxemu::python {

struct ErrorIsSet : std::exception {};

// An owned reference. It is copied and destroyed only with the lock held.
class Object {
 public:
  Object() = default;
  explicit Object(PyObject* result) : object_(result) {
    if (result == nullptr) throw ErrorIsSet();
  }
  static Object borrowed(PyObject* object) { return Object(Py_NewRef(object)); }
  Object(const Object& other) : object_(Py_XNewRef(other.object_)) {}
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object other) noexcept { return std::swap(object_, other.object_), *this; }
  ~Object() { Py_XDECREF(object_); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  bool is_none() const { return object_ == nullptr || object_ == Py_None; }

  Object attribute(const char* name) const { return Object(PyObject_GetAttrString(object_, name)); }
  Object attribute(PyObject* name) const { return Object(PyObject_GetAttr(object_, name)); }
  Object operator[](Py_ssize_t index) const { return Object(PySequence_GetItem(object_, index)); }
  Object operator()() const { return Object(PyObject_CallNoArgs(object_)); }

  std::vector<Object> items() const {
    std::vector<Object> all(checked(PySequence_Size(object_)));
    for (size_t i = 0; i < all.size(); ++i) all[i] = (*this)[static_cast<Py_ssize_t>(i)];
    return all;
  }
  // A negative number wraps.
  uint64_t integer() const { return checked(PyLong_AsUnsignedLongLongMask(object_)); }
  double real() const { return checked(PyFloat_AsDouble(object_)); }
  bool is_true() const { return checked(PyObject_IsTrue(object_)) != 0; }
  std::string text() const { return std::string(Object(PyUnicode_EncodeFSDefault(object_)).bytes()); }
  std::string_view bytes() const {
    return {PyBytes_AsString(object_), static_cast<size_t>(checked(PyBytes_Size(object_)))};
  }

 private:
  template <class T>
  static T checked(T result) {
    if (result == static_cast<T>(-1) && PyErr_Occurred() != nullptr) throw ErrorIsSet();
    return result;
  }

  PyObject* object_ = nullptr;
};

inline Object none() { return Object::borrowed(Py_None); }

struct Arguments {
  Object operator[](Py_ssize_t index) const { return index < count ? Object::borrowed(all[index]) : none(); }

  PyObject* self;
  PyObject* const* all;
  Py_ssize_t count;
};

template <Object (*kFunction)(const Arguments&)>
PyMethodDef method(const char* name) {
  const auto call = [](PyObject* self, PyObject* const* all, Py_ssize_t count) -> PyObject* {
    try {
      return kFunction({self, all, count}).release();
    } catch (const ErrorIsSet&) {
      return nullptr;
    } catch (const std::exception& error) {
      return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
    }
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(+call)), METH_FASTCALL, nullptr};
}

// Holds the lock, from any thread. No collection starts meanwhile: a finaliser might wait for the device.
class Locked {
 public:
  Locked() = default;
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() {
    if (was_collecting_) PyGC_Enable();
    PyGILState_Release(state_);
  }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
  bool was_collecting_ = PyGC_Disable() != 0;
};

class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Takes this thread's exception, if it has one, to raise it later or on another thread.
class PendingError {
 public:
  void take() { PyErr_Fetch(&type_, &value_, &traceback_); }
  bool raise() {
    const bool is_set = type_ != nullptr;
    PyErr_Restore(std::exchange(type_, nullptr), std::exchange(value_, nullptr),
                  std::exchange(traceback_, nullptr));
    return is_set;
  }
  std::string text() const { return value_ != nullptr ? Object(PyObject_Str(value_)).text() : ""; }

 private:
  PyObject* type_ = nullptr;
  PyObject* value_ = nullptr;
  PyObject* traceback_ = nullptr;
};

}  // namespace ptxemu::python
