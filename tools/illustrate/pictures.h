#pragma once

#include <map>

#include "emulator/common/allocation.h"
#include "emulator/machine/memory/storage.h"
#include "frontend/types.h"
#include "report/page/page.h"

namespace ptxemu {

// Of blocks or threads, by how often something happened to each.
page::Picture picture_of_hits(const std::string& unit, const Dim3& size,
                              const std::map<uint64_t, uint64_t>& hits);

// Which bytes are written, unwritten, infinite or NaN. `marker` may lie a little beyond the end.
page::Picture picture_of_buffer(const Allocation& allocation, const Storage& storage, ptx::Type type,
                                std::optional<uint64_t> marker);

}  // namespace ptxemu
