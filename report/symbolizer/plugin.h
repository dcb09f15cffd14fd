// What libptxemu-symbolizer.so exports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ptxemu {

struct DwarfSection {
  std::string_view name;
  std::string_view bytes;
};

// Tags, attributes and operations come by their names in the standard. A reference is the offset of its
// entry.
class DwarfVisitor {
 public:
  virtual ~DwarfVisitor() = default;

  virtual void on_entry(uint32_t depth, uint64_t offset, std::string_view tag) = 0;
  virtual void on_text(std::string_view attribute, std::string_view text) = 0;
  virtual void on_number(std::string_view attribute, uint64_t number) = 0;
  virtual void on_location(uint64_t low, uint64_t high) = 0;  // its operations follow
  virtual void on_operation(std::string_view name, uint64_t first, uint64_t second) = 0;
};

}  // namespace ptxemu

extern "C" {

using PtxemuFrameHandler = void(void* context, const char* function, const char* file, uint32_t line,
                                uint32_t column);

// Calls `handler` for the function at this offset, and then for each one that it was inlined into.
[[gnu::visibility("default")]] void ptxemu_symbolize(const char* object, uint64_t offset,
                                                     PtxemuFrameHandler* handler, void* context);

[[gnu::visibility("default")]] void ptxemu_read_dwarf(const ptxemu::DwarfSection* sections, size_t count,
                                                      ptxemu::DwarfVisitor* visitor);
}
