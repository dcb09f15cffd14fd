// The words that the text, the JSON and the page share.
#pragma once

#include "replay/accuracy/accuracy.h"

namespace ptxemu::accuracy {

std::string_view name_of(Cause cause);  // "cancellation"
std::string message_of(const Loss& loss);
std::string hint_for(const Loss& loss);

std::string error_text(double error);            // "3.1e-07"
std::string value_text(const Reading& reading);  // as its type would be printed
std::string exact_text(const Reading& reading);  // with as many digits as show its error
std::string name_of(const Output& output);       // "arg1 of softmax"
std::string worst_text(const Output& output);
std::string effect_text(const Loss& loss, const Accuracy& accuracy);
std::string verdict_of(const Accuracy& accuracy);

ThreadName thread_of(const Example& example);
// Each operand and the result: its role, and its value beside the exact one.
std::vector<std::pair<std::string, std::string>> values_of(const Example& example);
std::vector<std::string> caveats_of(const Accuracy& accuracy);

}  // namespace ptxemu::accuracy
