// A capture as a command line names it: opened, narrowed, and with the options of its run as the defaults.
#pragma once

#include <memory>
#include <string>

#include "replay/chosen_launches.h"
#include "runtime/run_options.h"

namespace ptxemu {

// `options` have been parsed. What they leave unsaid is taken from the capture, and so is the text of
// sources. The result must stay where it is while they are in use.
std::unique_ptr<ChosenLaunches> choose_launches(const std::string& folder, RunOptions& options,
                                                bool may_have_none = false);  // if it has library calls

void note_library_calls(const capture::Capture& capture);

}  // namespace ptxemu
