// The processes that a program leaves running in the background.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ptxemu {

// Makes this process a subreaper, so that a descendant which loses its parent becomes our child.
class Orphans {
 public:
  struct Process {
    pid_t id = 0;
    std::string name;
  };

  Orphans();

  std::vector<Process> living() const;  // and reaps the others

 private:
  std::vector<pid_t>
      earlier_children_;  // children from before, such as the `tee` of a shell's `2> >(tee log)`
};

}  // namespace ptxemu
