// Python's stack, as a user would want to read it: without the frames of frameworks and of the standard
// library.
//
// PyTorch's backward pass has no frames of the user's. There the stack is the one that made the running node.
#pragma once

#include <map>
#include <unordered_map>

#include "frontend/source_map.h"
#include "python/native/object.h"

namespace ptxemu::python {

// Only with Python's lock held.
class Frames {
 public:
  void add_to(std::vector<uintptr_t>& stack);
  // The first gives the number that the next node will have, and the second the node that is running.
  void follow_autograd(Object next_number, Object current_node);

 private:
  struct Code {
    Object object;  // so that its address is not used again
    bool is_hidden = false;
    bool runs_backward = false;
    std::map<uint64_t, SourceFrame> places;  // by instruction
  };
  struct Node {
    uint64_t number = UINT64_MAX;
    std::vector<uintptr_t> stack;
  };

  Code& code_of(const Object& frame);
  const SourceFrame& place_of(const Object& frame, Code& code);
  bool add_forward(std::vector<uintptr_t>& stack);

  PyObject* const back_ = PyUnicode_InternFromString("f_back");
  PyObject* const instruction_ = PyUnicode_InternFromString("f_lasti");
  std::unordered_map<PyObject*, Code> codes_;
  Object next_number_;
  Object current_node_;
  std::vector<Node> nodes_;  // the newest, by their numbers' low bits
};

}  // namespace ptxemu::python
