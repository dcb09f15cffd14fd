#pragma once

#include "emulator/record/step_chunks.h"

namespace ptxemu::trace {

using ChunkSink = std::function<bool(const StepEncoder&)>;  // returns whether to go on

// Keeps the chunks that `make` gives to its sink in a nameless temporary file, so that they can be read
// backwards however many they are.
Result<ChunkReader> keep_in_file(const std::function<Result<void>(const ChunkSink&)>& make);

}  // namespace ptxemu::trace
