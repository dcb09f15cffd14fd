// Finds the PTX in whatever a program can hand to a loader or a linker.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "frontend/cubin.h"
#include "frontend/target.h"
#include "support/result.h"

namespace ptxemu {

// These fail with Unsupported if there is only machine code, and with BadInput if it is no image at all.
// PTX text, a cubin, a fatbin, a host object file or a static library:
Result<std::vector<PtxSource>> ptx_in_image(std::span<const std::byte> image, const std::string& name,
                                            const ptx::Device& device = {});
// The first three, which know their own sizes, or nvcc's wrapper around fatbins:
Result<std::vector<PtxSource>> ptx_in_image_at(const void* image, const std::string& name,
                                               const ptx::Device& device = {});

bool is_elf(const void* image);
bool is_text(const void* image);  // as opposed to a cubin, a fatbin or a wrapper

// A PtxSource::remark for PTX that comes with no machine code.
std::string remark_on_target(const ptx::Target& target, const ptx::Device& device = {});

// PTX text that keeps its options when it is loaded again, as the cubin from a device's linker would.
std::string as_linked_image(const PtxSource& source);

// One module's PTX, made of at least one.
Result<PtxSource> link_sources(std::vector<PtxSource> sources);

}  // namespace ptxemu
