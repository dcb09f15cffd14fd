// A routine's turn on the device. It declares its operands, and then computes.
#pragma once

#include <functional>
#include <list>

#include "emulator/common/library_operation.h"
#include "runtime/libraries/operand.h"

namespace ptxemu::libraries {

// An operand on the host: a view for each matrix of the batch.
struct Views {
  View first;
  int64_t offset = 0;  // see Operand
  int64_t stride = 0;

  View operator[](int64_t z) const {
    View view = first;
    if (view.data != nullptr) view.data += z * stride * view.type.bytes();
    return view;
  }
  // What the caller's own pointer has become.
  void* pointer(int64_t z = 0) const {
    return first.data != nullptr ? (*this)[z].data - offset * first.type.bytes() : nullptr;
  }
  template <class T>
  T* as(int64_t z = 0) const {
    return static_cast<T*>(pointer(z));
  }
};

std::string why_read(const Scalar& scalar, Complex factor);  // "beta is 1"

class Step {
 public:
  // A strided batch is one step. One by tables of pointers has a step for each matrix.
  Step(LibraryContext& context, int64_t first, int64_t count)
      : context_(context), first_(first), count_(count) {}

  int64_t first() const { return first_; }

  Complex value(const Scalar& scalar);
  // `reason` completes "it is read, since".
  Views input(const Operand& operand, std::string reason = "");
  Views output(const Operand& operand);
  Views update(const Operand& operand) { return input(operand), output(operand); }
  // The output has the input's elements, unchanged. Returns the output first.
  std::pair<Views, Views> copy(const Operand& to, const Operand& from);
  void scratch(const Operand& operand);  // nothing, if its pointer is null

  // As in BLAS, what is multiplied by zero is not read.
  Views input_unless_zero(const Operand& operand, Complex factor);
  Views update_unless_zero(const Operand& operand, const Scalar& scalar, Complex factor);

  void refuse(Complaint complaint);
  bool stands() const { return stands_; }  // whether all that it has declared has data, and is sound
  // Calls `body` for each matrix, unless an operand was at fault. The step is then over.
  void compute(const std::function<void(int64_t z)>& body);
  void in_parallel(int64_t count, const std::function<void(uint64_t)>& task) const;

 private:
  static View shape_of(const Operand& operand);
  Views declare(const Operand& operand, Tensor tensor);

  LibraryContext& context_;
  const int64_t first_;
  const int64_t count_;
  std::list<Complex> host_scalars_;
  uint64_t elements_ = 0;
  bool stands_ = true;
  bool outputs_are_apart_ = true;
  bool is_parallel_ = false;
};

}  // namespace ptxemu::libraries
