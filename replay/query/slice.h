// The answer to "why has this value these bits?": the source lines and host calls that it came from.
//
// A real slice has millions of instructions, so it is folded: a node stands for every time that its line
// contributed, and keeps the values of the last one. Loops therefore make cycles.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/query/datum.h"
#include "replay/query/objects.h"

namespace ptxemu::trace {

// The values that one thing had, over all the times that it contributed.
struct Values {
  Datum last;
  uint64_t count = 0;
  Datum least;  // these two are NaN only if all were
  Datum greatest;
};

// One kind of instruction on a line. All but the counts and ranges is of the last one to run.
struct Operation {
  struct Input {
    std::string name;
    Datum value;
    bool name_matters = false;  // it is a special register, or an element of a matrix
  };

  const Op* op = nullptr;  // in the trace's definitions
  uint64_t step = 0;
  uint64_t launch = 0;
  uint64_t child = 0;
  Dim3 block;
  Dim3 thread;
  std::vector<Input> operands;
  Values result;          // or what it wrote
  bool has_value = true;  // false for a copy whose bytes no instruction has loaded since
  bool born = false;      // a NaN or an infinity, from operands that were not such
  bool flushed = false;   // it took or gave zero for a subnormal number
  std::optional<Element> read;
  std::optional<Element> written;
  std::string cell;  // of a matrix product: "D[3][5]"
};

struct Node {
  enum class Kind : uint8_t {
    Line,       // of a kernel
    Copy,       // cudaMemcpy and its kin
    Set,        // cudaMemset
    Argument,   // of a launch; a child's has the parent's stores as its inputs
    Initial,    // a variable's initial value
    Host,       // memory that the host writes directly, which no trace sees
    Unwritten,  // nothing wrote it
    Untraced,   // something that the trace does not hold wrote it, or may have
    Library,    // a library operation, whose `subject` is the tensor that it wrote
  };

  Kind kind = Kind::Line;
  std::optional<Id> stack;  // the line, the host's call, or the allocation's
  std::vector<size_t> inputs;
  bool partial = false;  // it has more inputs than were followed

  // Of a line.
  Id program = 0;
  Id kernel = 0;                      // also of an argument, and of a launch that was not traced
  std::vector<Operation> operations;  // the last to run comes first

  // Of the other kinds.
  std::string api;
  std::string subject;  // "argument 2", "%r5", "launch 3"
  std::optional<Values> values;
  std::optional<Element> element;   // for a copy from the host, in the host's array
  std::optional<FloatClass> birth;  // what a library operation bore
};

struct Slice {
  std::vector<Node> nodes;
  std::vector<size_t> roots;  // more than one if the value's bytes were written apart
};

}  // namespace ptxemu::trace
