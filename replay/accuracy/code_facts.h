// What can be told of a routine's ops before they run.
#pragma once

#include "replay/accuracy/ledger.h"

namespace ptxemu::accuracy {

class CodeFacts {
 public:
  CodeFacts(std::shared_ptr<const Program> program, const Routine& routine, Ledger& ledger);

  // The user's line. Nothing in a function that has none of the user's, which then goes by its caller's.
  std::optional<Line> line(const OpInfo& op);
  Line own_line(const OpInfo& op);  // whoever's it is

  // The math library's comparisons choose among ways to one result, so a flip there is no error.
  bool is_library(const OpInfo& op) const { return ops_[op.index()].is_library; }
  // Whether it works on a function's result in the statement of the call. It may then be the user's own.
  bool follows_function(const OpInfo& op) const { return follows_function_[op.index()]; }
  // A sum that rounds to an integer by adding 1.5 * 2^23, or the like. Its rounding is what it is for.
  bool rounds_on_purpose(const OpInfo& op) const { return ops_[op.index()].rounds_on_purpose; }

 private:
  struct OpFacts {
    bool is_library = false;

    bool rounds_on_purpose = false;
    bool is_users = false;
    std::optional<Line> line;  // once it has been asked for
  };

  std::shared_ptr<const Program> program_;
  Ledger& ledger_;
  std::vector<OpFacts> ops_;
  std::vector<bool> follows_function_;
};

}  // namespace ptxemu::accuracy
