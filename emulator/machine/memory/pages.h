#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace ptxemu {

// Says that all these bytes are about to be written, so that huge pages waste nothing there. They fault less
// often, and kernels that roam over them miss the TLB less.
void expect_to_fill(std::byte* start, uint64_t bytes);

// Zeroed host memory, aligned to a cache line. A large buffer takes no RAM until it is touched.
class Pages {
 public:
  // The last is for memory that is likely to be filled. The heap may have some that needs no page faults.
  enum class Placement : uint8_t { Anywhere, OwnMapping, Heap };

  static constexpr uint64_t kBytes = 4096;  // of one

  Pages() = default;
  explicit Pages(uint64_t bytes, Placement placement = Placement::Anywhere);  // throws std::bad_alloc
  explicit Pages(std::shared_ptr<std::byte> filled) : data_(filled.get()), owner_(std::move(filled)) {}
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  // Of a mapping of its own, in place of the zeros. The pages stay untouched.
  void preset(const std::function<void(std::span<std::byte>)>& fill) const;
  // Of such a mapping: whether something may have written to each of some pages.
  std::vector<bool> touched(uint64_t first, uint64_t count) const;

  std::byte* data() const { return data_; }
  // Gives a mapping's memory back but keeps its addresses, so that nothing else comes to live there.
  void retire() const;

 private:
  std::byte* data_ = nullptr;
  uint64_t mapped_bytes_ = 0;    // 0 if it came from the heap
  std::shared_ptr<void> owner_;  // if another frees it
};

}  // namespace ptxemu
