// Tells support/sources.h when the sources of device code were built.
#pragma once

#include <string>

#include "frontend/module.h"

namespace ptxemu {

// `file` holds the module, as PTX or inside a binary.
void note_sources(const ptx::Module& module, const std::string& file);
// The module came from `image`. Only an image inside the program or one of its libraries has a date.
void note_sources(const ptx::Module& module, const void* image);

}  // namespace ptxemu
