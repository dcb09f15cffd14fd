#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "support/result.h"

namespace ptxemu {

Result<std::string> read_file(const std::string& path, uint64_t max_bytes);
Result<void> write_file(const std::string& path, std::string_view contents);
// Whoever reads the file finds all of its old contents or all of the new, also if the writer is killed.
Result<void> replace_file(const std::string& path, std::initializer_list<std::string_view> parts);
Result<void> make_folder_for(const std::string& path);
bool write_all(int descriptor, std::string_view bytes);
bool write_standard_error(std::string_view text);  // with no SIGPIPE if nobody reads it

// A part of ptxemu, such as "lib/libcudart.so.13", found from where the running one lies.
std::string installed_path(std::string_view relative);

// Puts the id in place of a %p in the last part of the path, if there is one.
std::string path_for_process(std::string pattern, int process_id);

}  // namespace ptxemu
