// What the HTML report shows beside the findings. All of it comes from replaying a capture of the run.
#pragma once

#include <memory>
#include <string>

#include "emulator/capture/capture.h"
#include "report/page/page.h"
#include "runtime/run_options.h"
#include "tools/offline/program_capture.h"

namespace ptxemu {

// If the options ask for a page, has it illustrated from a capture: `folder`, or else the one that the run is
// to make. If that is none, a temporary one is added to the options, and lasts as long as the result.
// The options must stay where they are until the report is written.
std::unique_ptr<TemporaryFolder> arrange_illustrations(RunOptions& options, const std::string& folder = "");

// The title and the timeline.
page::Extras outline_of(const capture::Capture& capture, const Report& report);
// The PTX around the instruction of a finding in a kernel. Empty if its launch was not captured.
std::vector<page::PtxLine> listing_of(const capture::Capture& capture, const Finding& finding);

}  // namespace ptxemu
