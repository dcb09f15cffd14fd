#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ptxemu {

// Says that all these bytes are about to be written, so that huge pages waste nothing there. They fault less
// often, and kernels that roam over them miss the TLB less.
void expect_to_fill(std::byte* start, uint64_t bytes);

// Zeroed host memory, aligned to a cache line. A large buffer takes no RAM until it is touched.
class Pages {
 public:
  // The last is for memory that is likely to be filled. The heap may have some that needs no page faults.
  enum class Placement : uint8_t { Anywhere, OwnMapping, Heap };

  Pages() = default;
  explicit Pages(uint64_t bytes, Placement placement = Placement::Anywhere);  // throws std::bad_alloc
  explicit Pages(std::shared_ptr<std::byte> filled) : data_(filled.get()), owner_(std::move(filled)) {}
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::byte* data() const { return data_; }
  // Gives a mapping's memory back but keeps its addresses, so that nothing else comes to live there.
  void retire() const;

 private:
  std::byte* data_ = nullptr;
  uint64_t mapped_bytes_ = 0;    // 0 if it came from the heap
  std::shared_ptr<void> owner_;  // if another frees it
};

}  // namespace ptxemu
