// Work that native code does on device memory, in place of a library's kernels.
//
// The code declares each tensor before it touches it. So an operation can be checked, ordered, recorded and
// explained as a launch is, though nobody sees inside it. Declarations are made when its turn has come, since
// they may depend on what memory holds by then: a scalar, a table of pointers, or a sparse matrix's indices.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "emulator/common/tensor.h"

namespace ptxemu {

// What is wrong with a call, beyond where its tensors lie.
struct Complaint {
  bool is_out_of_bounds = false;
  std::string text;  // follows the call's name
  std::string hint;

  static auto fields(auto& it) { return std::tie(it.is_out_of_bounds, it.text, it.hint); }
};

// What one operation declared. Traces and captures store it.
struct LibraryOperation {
  std::vector<Tensor> tensors;
  std::optional<Complaint> complaint;
  bool was_computed = false;
  // A framework's. Scripts make NaNs and mask them later, so what it bears is reported only if it comes to
  // the host or to a kernel of the user's.
  bool is_operator = false;

  bool is_sound() const;  // for one from a file
  // Whether an output's elements come from an input's.
  bool feeds(size_t input, size_t output) const {
    return tensors[input].role == Tensor::Role::Input && tensors[output].role == Tensor::Role::Output &&
           tensors[output].copy_of.value_or(input) == input;
  }

  static auto fields(auto& it) { return std::tie(it.tensors, it.complaint, it.was_computed, it.is_operator); }
};

// A tensor's bytes, for code that must compute its results before it can declare them.
struct Loan {
  std::shared_ptr<std::byte> data;                       // of Tensor::address; null unless all of it is there
  std::vector<std::pair<uint64_t, uint64_t>> unwritten;  // where each such run starts, and ends
};

// What the code is given while it runs.
class LibraryContext {
 public:
  virtual ~LibraryContext() = default;

  // Where Tensor::address is on the host. Null if a device would fault on it.
  virtual std::byte* declare(Tensor tensor) = 0;
  virtual uint32_t declared() const = 0;  // the next tensor's index
  virtual void refuse(std::optional<Complaint> complaint) = 0;
  virtual void be_operator() = 0;
  // Calls `body`, unless the operation has faulted or been refused, and ends it. Another may follow.
  virtual void compute(const std::function<void()>& body) = 0;
  // For a body: calls `task` with each number below `count`, on any of the device's threads.
  virtual void in_parallel(uint64_t count, const std::function<void(uint64_t)>& task) = 0;
};

using LibraryCode = std::function<void(LibraryContext&)>;

}  // namespace ptxemu
