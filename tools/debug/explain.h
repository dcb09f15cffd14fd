#pragma once

#include "tools/debug/session.h"

namespace ptxemu::debug {

// The `why` command: the slice of a value, as it is at this moment.
void explain(Session& session, const std::string& text);

}  // namespace ptxemu::debug
