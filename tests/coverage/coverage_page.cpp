// Writes docs/coverage.md, or checks that it is current.
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <regex>
#include <set>

#include "emulator/emulator.h"
#include "runtime/faces/libraries.h"
#include "support/files.h"
#include "tests/frontend/form_samples.h"
#include "tests/frontend/harness.h"
#include "tools/inspect/entry_points.h"

namespace ptxemu {
namespace {

constexpr size_t kLineWidth = 116;
constexpr size_t kStatementsInKernel = 500;  // lowering a longer one takes more than its share of time
constexpr size_t kMostWordsShown = 14;

using Names = std::set<std::string>;

std::string paragraph(const Names& names) {
  std::string text;
  size_t line_start = 0;
  for (const std::string& name : names) {
    if (text.size() - line_start + name.size() + 3 > kLineWidth) {
      text.back() = '\n';
      line_start = text.size();
    }
    text += "`" + name + "` ";
  }
  return text.empty() ? "None." : text.substr(0, text.size() - 1);
}

// ---- Instructions ----

std::string target_of(const GpuModel& gpu) { return fmt::format("sm_{}a", gpu.architecture); }

// Whether lowering finds semantics for each statement.
std::vector<bool> lower_all(const std::vector<std::string>& statements, const GpuModel& gpu) {
  std::vector<bool> runs(statements.size(), true);
  EmulatorOptions options{.threads = 1, .fusion = Fusion::Off};
  options.gpu = &gpu;
  Emulator emulator(options);
  for (size_t first = 0; first < statements.size(); first += kStatementsInKernel) {
    // A guard keeps the statements after an exit or a trap within reach.
    std::vector<std::string> part;
    for (size_t i = first; i < std::min(first + kStatementsInKernel, statements.size()); ++i)
      part.push_back("@q " + statements[i]);
    const auto module = ptx::parse_or_throw(ptx::kernel_of(part, target_of(gpu)));
    const auto loaded = emulator.load(module, "", nullptr);
    const Result<const Kernel*> kernel = loaded ? (*loaded)->kernel("k") : loaded.error();
    if (!kernel) throw std::runtime_error(to_string(kernel.error()));
    for (const OpInfo& info : (*kernel)->program->kernel().infos) {
      if (!info.problem.empty())
        runs.at(first + info.instruction->line - module->functions[0].body[0].line) = false;
    }
  }
  return runs;
}

Names words_of(const std::string& spelling) {
  Names words;
  for (size_t dot = spelling.find('.'); dot != std::string::npos; dot = spelling.find('.', dot + 1))
    words.insert(spelling.substr(dot, spelling.find('.', dot + 1) - dot));
  return words;
}

// The spellings of one opcode that a GPU has, and whether each runs.
struct Opcode {
  std::map<std::string, bool> spellings;

  size_t running() const {
    return std::ranges::count(spellings, true, [](const auto& each) { return each.second; });
  }

  // The modifiers that never run, and an example of what those do not explain.
  std::string what_is_missing() const {
    Names never;
    Names sometimes;
    for (const auto& [spelling, runs] : spellings) (runs ? sometimes : never).merge(words_of(spelling));
    std::erase_if(never, [&](const std::string& word) { return sometimes.contains(word); });
    std::vector<std::string> parts;
    for (const std::string& word : never) parts.push_back("`" + word + "`");
    if (parts.size() > kMostWordsShown) parts.resize(kMostWordsShown), parts.emplace_back("and more");
    const auto unexplained = std::ranges::find_if(spellings, [&](const auto& each) {
      return !each.second && std::ranges::none_of(words_of(each.first), [&](const std::string& word) {
        return never.contains(word);
      });
    });
    if (unexplained != spellings.end()) parts.push_back("mixes such as `" + unexplained->first + "`");
    return fmt::format("{}", fmt::join(parts, ", "));
  }
};

// Describes those of `samples` that ptxas accepts for the GPU, and takes them out.
std::string take_spellings(const GpuModel& gpu, ptx::Samples& samples) {
  const std::set<size_t> refused = ptx::Workbench().refused(samples.statements, target_of(gpu));
  ptx::Samples accepted;
  ptx::Samples left;
  for (size_t i = 0; i < samples.samples.size(); ++i) {
    ptx::Samples& side = refused.contains(i) ? left : accepted;
    side.samples.push_back(samples.samples[i]);
    side.statements.push_back(samples.statements[i]);
  }
  samples = std::move(left);
  const std::vector<bool> runs = lower_all(accepted.statements, gpu);
  std::map<std::string, Opcode> opcodes;
  for (size_t i = 0; i < runs.size(); ++i)
    opcodes[std::string(accepted.samples[i].opcode)].spellings[accepted.samples[i].spelling] |= runs[i];

  Names whole;
  Names missing;
  std::string table;
  size_t total = 0;
  size_t running = 0;
  for (const auto& [name, opcode] : opcodes) {
    total += opcode.spellings.size();
    running += opcode.running();
    if (opcode.running() == 0 || opcode.running() == opcode.spellings.size()) {
      (opcode.running() == 0 ? missing : whole).insert(name);
    } else {
      table += fmt::format("| `{}` | {} of {} | {} |\n", name, opcode.running(), opcode.spellings.size(),
                           opcode.what_is_missing());
    }
  }
  if (!table.empty()) table = "| Runs in part | Spellings | Does not run |\n|---|---|---|\n" + table + "\n";
  return fmt::format(R"(### {}

`ptxas` accepts {} spellings, and {} of those run. Every spelling runs:

{}

{}No spelling runs:

{}
)",
                     target_of(gpu), total, running, paragraph(whole), table, paragraph(missing));
}

std::string instructions_section() {
  std::string text = R"(## Instructions

The table of forms is spelled out with every mix of required modifiers, and each optional one in turn. A spelling is
counted under the first target that has it. `bra`, `brx` and `call` run too, and are not counted.
)";
  ptx::Samples samples = ptx::sample_all_forms();
  for (std::string& statement : samples.statements) {  // the selectors of scales must be constants
    if (statement.starts_with("mma"))
      statement = std::regex_replace(statement, std::regex(R"(\{h, h\})"), "{0, 0}");
  }
  for (const char* gpu : {"h100", "b200", "rtx5090"}) text += "\n" + take_spellings(*gpu_named(gpu), samples);
  return text;
}

// ---- Entry points ----

using Functions = std::map<std::string, bool>;

// A function with several versions goes by its newest, which is the one that today's headers call.
Functions newest_versions(std::span<const std::string_view> all) {
  Names names;
  for (const std::string_view name : all) names.emplace(inspect::plain_form_of(name));
  Functions functions;
  for (const std::string& name : names)
    functions[name.substr(0, name.rfind("_v"))] = inspect::is_implemented(name);
  return functions;
}

// The name, cut after as few words as leave it covering several functions and only missing ones.
std::string pattern_for(const std::string& name, const Functions& functions) {
  for (size_t end = name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") + 1; end < name.size(); ++end) {
    const auto is_upper = [&](size_t at) { return at < name.size() && std::isupper(name[at]) != 0; };
    if (!is_upper(end) || (is_upper(end - 1) && is_upper(end + 1))) continue;
    const std::string prefix = name.substr(0, end);
    const auto covered = [&](const auto& each) { return each.first.starts_with(prefix); };
    const bool hides_nothing =
        std::ranges::none_of(functions, [&](const auto& each) { return each.second && covered(each); });
    if (hides_nothing && std::ranges::count_if(functions, covered) > 1) return prefix + "*";
  }
  return name;
}

std::string api_section(std::string_view title, std::span<const std::string_view> all) {
  const Functions functions = newest_versions(all);
  Names missing;
  size_t implemented = 0;
  for (const auto& [name, is_implemented] : functions) {
    if (is_implemented) ++implemented;
    if (!is_implemented) missing.insert(pattern_for(name, functions));
  }
  return fmt::format("## {}\n\n{} of its {} functions are implemented. These are not:\n\n{}\n", title,
                     implemented, functions.size(), paragraph(missing));
}

std::string library_sections() {
  std::string text;
  for (const NvidiaLibrary& library : kNvidiaLibraries) {
    std::vector<std::string_view> own;
    std::ranges::copy_if(inspect::library_functions(), std::back_inserter(own),
                         [&](std::string_view name) { return library_of(name) == &library; });
    text += "\n" + api_section(library.title, own);
  }
  return text;
}

std::string page() {
  return fmt::format(R"(# Coverage

What runs, from the code's own tables. Anything else is an `unsupported` finding when it is reached, and
[`ptxemu inspect`](inspect.md) names it beforehand. An implemented function may still refuse some arguments in the
same way. `cmake --build build --target coverage-page` writes this page, and a test keeps it current.

{}
{}
{}{})",
                     instructions_section(), api_section("Runtime API", inspect::runtime_functions()),
                     api_section("Driver API", inspect::driver_functions()), library_sections());
}

int run(std::string_view verb, const std::string& path) {
  if (verb == "write") {
    const Result<void> written = write_file(path, page());
    if (!written) throw std::runtime_error(to_string(written.error()));
    return 0;
  }
  if (ptx::contents_of(path) == page()) return 0;
  fmt::print(stderr, "{} is out of date: run cmake --build build --target coverage-page\n", path);
  return 1;
}

}  // namespace
}  // namespace ptxemu

int main(int count, char** words) try {
  if (count != 3) throw std::runtime_error("usage: coverage_page write|check FILE");
  return ptxemu::run(words[1], words[2]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
