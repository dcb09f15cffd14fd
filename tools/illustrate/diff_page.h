// The page of `ptxemu diff`: an entry for each launch whose bits differ, with maps of the errors.
#pragma once

#include "emulator/capture/capture.h"
#include "report/publish.h"
#include "tools/gpu/diff/comparison.h"

namespace ptxemu {

Result<void> write_diff_pages(const gpu::Comparison& comparison, const capture::Capture& capture,
                              ReportOptions options);

}  // namespace ptxemu
