#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace ptxemu::gpu {

// Mends pointers to objects that lie at another address in one machine than in the other. A pointer is any
// aligned 64-bit word that points into such an object, or just past it.
class Relocation {
 public:
  void add(uint64_t from, uint64_t bytes, uint64_t to) { moves_[from] = {bytes, to}; }
  Relocation inverse() const;
  void apply(std::string& data) const;

 private:
  struct Move {
    uint64_t bytes = 0;
    uint64_t to = 0;
  };
  std::map<uint64_t, Move> moves_;
};

}  // namespace ptxemu::gpu
