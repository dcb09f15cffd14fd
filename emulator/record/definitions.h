// What a trace's events and steps refer to.
#pragma once

#include <deque>
#include <string_view>

#include "emulator/record/format.h"

namespace ptxemu::trace {

// Every Id in them has been checked. They may grow, but nothing in them moves.
class Definitions {
 public:
  bool add_records(std::string_view bytes);  // returns whether they make sense

  const Frame* own_frame(Id stack) const;  // null for an empty stack
  bool has_user_line(Id stack) const;
  const std::string& kernel_name(const Launch& launch) const {
    return names[kernels[launch.kernel].name].text;
  }
  bool is_sound(const Event& event) const;

  std::optional<Run> run;  // none if no process used the device
  std::deque<Name> names;
  std::deque<File> files;
  std::deque<Stack> stacks;
  std::deque<Kernel> kernels;
  std::deque<Program> programs;

 private:
  bool add(std::monostate) { return true; }
  bool add(Run definition);
  bool add(Name name);
  bool add(File source);
  bool add(Stack stack);
  bool add(Kernel kernel);
  bool add(Program program);
  bool is_sound(const Op& op, const Program& program) const;
};

}  // namespace ptxemu::trace
