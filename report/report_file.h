// The files of --report. They replace only an empty file or another report, and never with half of one.
#pragma once

#include <string>

#include "report/report.h"
#include "support/result.h"

namespace ptxemu {

Result<void> check_report_file(const std::string& path);  // and makes its folder
Result<void> write_report_file(const std::string& path, const Report& report, const Illustrator& illustrate);

}  // namespace ptxemu
