#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxemu {

// Says that all these bytes are about to be written, so that huge pages waste nothing there. They fault less
// often, and kernels that roam over them miss the TLB less.
void expect_to_fill(std::byte* start, uint64_t bytes);

// Zeroed host memory, aligned to a cache line. A large buffer takes no RAM until it is touched.
class Pages {
 public:
  enum class Placement : uint8_t { Anywhere, OwnMapping };

  Pages() = default;
  explicit Pages(uint64_t bytes, Placement placement = Placement::Anywhere);  // throws std::bad_alloc
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::byte* data() const { return data_; }
  // Gives a mapping's memory back but keeps its addresses, so that nothing else comes to live there.
  void retire() const;

 private:
  std::byte* data_ = nullptr;
  uint64_t mapped_bytes_ = 0;  // 0 if it came from the heap
};

}  // namespace ptxemu
