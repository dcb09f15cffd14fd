#pragma once

#include "replay/accuracy/accuracy.h"
#include "report/publish.h"

namespace ptxemu::accuracy {

std::string to_text(const Accuracy& accuracy, SourceLines sources);
std::string to_json(const Accuracy& accuracy, SourceLines sources);
Result<void> write_pages(const Accuracy& accuracy, const capture::Capture& capture, ReportOptions options);

}  // namespace ptxemu::accuracy
