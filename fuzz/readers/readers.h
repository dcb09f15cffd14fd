// Each reader of a file that a stranger may have made, driven as the commands drive it. libFuzzer calls
// these, and so does a test, with the inputs that once broke one.
#pragma once

#include <string>
#include <string_view>

namespace ptxemu::fuzz {

// Each returns whether the input was accepted.
bool ptx(std::string_view input);
bool fatbin(std::string_view input);
bool trace(std::string_view input);
bool capture(std::string_view input);  // a capture's `timeline`, and then its `blobs`
bool npy(std::string_view input);
bool suppressions(std::string_view input);

// In a folder that lasts as long as the process.
std::string scratch_path(std::string_view name);
std::string save(std::string_view name, std::string_view contents);  // gives the path
std::string save_capture(std::string_view input);                    // gives the folder

}  // namespace ptxemu::fuzz
