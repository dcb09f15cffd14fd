// What libptxemu-symbolizer.so exports.
#pragma once

#include <cstdint>

extern "C" {

using PtxemuFrameHandler = void(void* context, const char* function, const char* file, uint32_t line,
                                uint32_t column);

// Calls `handler` for the function at this offset, and then for each one that it was inlined into.
[[gnu::visibility("default")]] void ptxemu_symbolize(const char* object, uint64_t offset,
                                                     PtxemuFrameHandler* handler, void* context);
}
