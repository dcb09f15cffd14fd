#include <fmt/core.h>

#include "report/places.h"
#include "support/text.h"
#include "tools/accuracy/printing.h"
#include "tools/accuracy/wording.h"

namespace ptxemu::accuracy {
namespace {

constexpr size_t kMostOutputsShown = 10;
constexpr size_t kMostLossesShown = 5;
constexpr size_t kMostLesserShown = 3;

class TextWriter {
 public:
  TextWriter(const Accuracy& accuracy, SourceLines& sources) : accuracy_(accuracy), sources_(sources) {}

  std::string write() && {
    for (const Output& output : first(accuracy_.outputs, kMostOutputsShown)) write(output);
    if (accuracy_.outputs.size() > kMostOutputsShown)
      say("and {} with less error; --json has all",
          count_of(accuracy_.outputs.size() - kMostOutputsShown, "output"));

    const size_t told =
        std::min<size_t>(std::ranges::count_if(accuracy_.losses, &Loss::matters), kMostLossesShown);
    for (const Loss& loss : first(accuracy_.losses, told)) write(loss);
    const auto rest = std::span(accuracy_.losses).subspan(told);
    if (!rest.empty()) start_paragraph(), say("{}:", told != 0 ? "Next" : "The largest errors");
    for (const Loss& loss : rest.first(std::min(rest.size(), kMostLesserShown))) {
      say("  {}: {}, {}", file_and_line(loss.place), name_of(loss.cause),
          loss.effect
              ? fmt::format("{} in {}", error_text(loss.effect->caused),
                            name_of(accuracy_.outputs[loss.effect->output]))
              : fmt::format("which misleads {} of {}", loss.misled, count_of(loss.threads, "thread")));
    }
    start_paragraph();
    for (const std::string& caveat : caveats_of(accuracy_)) say("{}", caveat);
    say("{}.", verdict_of(accuracy_));
    return std::move(text_);
  }

 private:
  template <class T>
  static std::span<const T> first(const std::vector<T>& all, size_t most) {
    return std::span(all).first(std::min(all.size(), most));
  }
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += printable(fmt::format(format, std::forward<Arguments>(arguments)...)) + "\n";
  }
  void start_paragraph() { text_ += text_.empty() ? "" : "\n"; }

  void write(const Output& output) {
    say("{}: {} {}, {}", name_of(output), output.elements, ptx::name_of(output.type), output.fate);
    if (output.error == 0) return say("  no error");
    say("  error {} ({} the tolerance of {}), and {} in the norm", error_text(output.error),
        output.error > output.tolerance ? "over" : "within", error_text(output.tolerance),
        error_text(output.norm_error));
    say("  at worst, {}", worst_text(output));
    if (output.error > output.tolerance && output.norm_error <= output.tolerance)
      say("  the elements that are off are small beside the others");
  }

  void write(const Loss& loss) {
    start_paragraph();
    say("{}: {}: {}", file_and_line(loss.place), name_of(loss.cause), message_of(loss));
    if (has_source_line(loss.place)) {
      const SourceFrame& frame = *own_frame(loss.place);
      if (const auto line = sources_.line(frame.file, frame.line)) say("    {}", unindented(*line));
    }
    say("  effect:  {}", effect_text(loss, accuracy_));
    const auto [kernel, launch, block, thread, child] = thread_of(loss.example);
    say("  in:      {}, {}, block {}, thread {}", bare_name(demangle(kernel)), launch_text(launch, child),
        block, thread);
    // A matrix instruction has up to hundreds of registers.
    const std::string_view instruction = loss.place.ptx->instruction;
    say("  ptx:     {}",
        loss.example.site.op->info->matrix ? instruction.substr(0, instruction.find(" {")) : instruction);
    for (const auto& [role, value] : values_of(loss.example)) say("  {:<9}{}", role + ":", value);
    if (loss.origin) say("  origin:  {} made most of the operands' error", file_and_line(*loss.origin));
    if (loss.magnifier) say("  grows:   in a function at {}", file_and_line(*loss.magnifier));
    say("  hint:    {}", hint_for(loss));
  }

  const Accuracy& accuracy_;
  SourceLines& sources_;
  std::string text_;
};

}  // namespace

std::string to_text(const Accuracy& accuracy, SourceLines sources) {
  return TextWriter(accuracy, sources).write();
}

}  // namespace ptxemu::accuracy
