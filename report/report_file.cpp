#include "report/report_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "report/page/page.h"
#include "support/files.h"
#include "support/open_file.h"

namespace ptxemu {
namespace {

struct Format {
  std::string_view extension;
  std::string_view mark;  // near the start of each file that any release has written, less blanks
  std::string (*write)(const Report&, const Illustrator&);
};

constexpr Format kFormats[] = {
    {".json", R"({"version":1,"findings":[)",
     [](const Report& report, const Illustrator&) { return to_json(report); }},
    {".sarif", R"("driver":{"name":"ptxemu")",
     [](const Report& report, const Illustrator&) { return to_sarif(report); }},
    {".html", "<title>ptxemureport</title>", [](const Report& report, const Illustrator& illustrate) {
       page::Extras extras;
       if (illustrate) illustrate(report, extras);
       return to_html(report, extras);
     }}};

const Format* format_of(const std::string& path) {
  return std::ranges::find_if(kFormats,
                              [&](const Format& format) { return path.ends_with(format.extension); });
}

}  // namespace

Result<void> check_report_file(const std::string& path) {
  constexpr uint64_t kHeadBytes = 1024;
  const Format* format = format_of(path);
  if (format == std::end(kFormats)) {
    return Error{
        ErrorKind::BadInput, {}, fmt::format("--report takes a .json, .sarif or .html file, not {}", path)};
  }
  if (access(path.c_str(), F_OK) != 0) return make_folder_for(path);
  const auto file = OpenFile::open(path, OpenFile::Mode::Append);
  if (!file) return file.error();
  std::string head = file->read_at(0, kHeadBytes);
  std::erase_if(head, [](unsigned char c) { return std::isspace(c) != 0; });
  if (file->size() == 0 || head.find(format->mark) != std::string::npos) return {};
  return file->cannot("it exists and is not one of ptxemu's reports; remove it or choose another name");
}

Result<void> write_report_file(const std::string& path, const Report& report, const Illustrator& illustrate) {
  if (auto allowed = check_report_file(path); !allowed) return allowed;
  return replace_file(path, {format_of(path)->write(report, illustrate)});
}

}  // namespace ptxemu
