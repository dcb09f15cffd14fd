#include "tools/accuracy/wording.h"

#include <fmt/ranges.h>

#include "emulator/common/float_format.h"
#include "emulator/common/value_text.h"
#include "numerics/convert.h"
#include "report/places.h"
#include "support/text.h"

namespace ptxemu::accuracy {
namespace {

constexpr size_t kMostNamed = 5;

struct CauseWords {
  std::string_view name;
  std::string_view message;  // {} is the type
  std::string_view hint;
};

constexpr auto kCauses = std::to_array<CauseWords>({
    {"rounding", "it rounds to {}", "compute this line in a wider type"},
    {"conversion", "it narrows a value to {}", "keep the value in the wider type"},
    {"approximation", "an approximate instruction is off by more than a rounding",
     "call the accurate function, such as sinf for __sinf, and compile without --use_fast_math"},
    {"flush", "a subnormal {} is flushed to zero",
     "compile with -ftz=false, after any --use_fast_math, or scale the values so that they stay normal"},
    {"underflow", "a value is too small for {}, and loses its digits",
     "scale the values, work with their logarithms, or use a type with more range"},
    {"overflow", "a value is too large for {}", "scale the values, or use a type with more range"},
    {"comparison", "a comparison goes the other way than it would with exact operands",
     "compare with a tolerance, count in integers, or compute the operands in a wider type"},
    {"cancellation", "nearly equal numbers cancel, and leave the errors that they had",
     "rewrite the formula so that it does not subtract them, or compute them in a wider type"},
    {"ill-conditioned", "it rounds to {}, and a function magnifies that",
     "compute the argument in a wider type, or use a function that needs no such argument, such as log1pf"},
    {"narrow-accumulator", "the roundings of a long sum in {} add up",
     "keep the sum in a wider type, add in pairs or blocks, or use a Kahan sum"},
    {"absorption", "a sum in {} stops growing: what is added is too small to change it",
     "keep the sum in a wider type, or add the small terms together first"},
});
static_assert(kCauses.size() == static_cast<size_t>(Cause::Absorption) + 1);

const CauseWords& words_for(Cause cause) { return kCauses.at(static_cast<size_t>(cause)); }

bool is_product(const Example& example) { return example.site.op->info->is(Opcode::Mma); }

std::string_view mnemonic_in(std::string_view instruction) {
  if (instruction.starts_with('@')) instruction.remove_prefix(instruction.find(' ') + 1);
  return instruction.substr(0, instruction.find(' '));
}

std::string some_of(std::vector<std::string> names) {
  if (const size_t count = names.size(); count > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::string_view name_of(Cause cause) { return words_for(cause).name; }

std::string message_of(const Loss& loss) {
  const Example& example = loss.example;
  if (loss.cause == Cause::Comparison && example.operands.size() == 1)
    return "a float becomes another integer than its exact value would";
  if (loss.cause == Cause::Conversion && is_product(example)) return "the product cuts its factors to tf32";
  return fmt::format(fmt::runtime(words_for(loss.cause).message),
                     ptx::name_of(example.result.value_or(example.operands.front()).type));
}

std::string hint_for(const Loss& loss) {
  const OpInfo& op = *loss.example.site.op->info;
  if (loss.cause == Cause::Flush && op.dataflow() == Dataflow::Atomic)
    return "atomicAdd in global memory always flushes: scale the values so that they stay normal";
  if (loss.cause == Cause::Conversion && is_product(loss.example))
    return "multiply in f32, or in three tf32 products: in Triton, give tl.dot an input_precision of ieee or "
           "tf32x3";
  return std::string(words_for(loss.cause).hint);
}

std::string error_text(double error) { return error == 0 ? "0" : fmt::format("{:.1e}", error); }

std::string value_text(const Reading& reading) {
  const uint64_t bits = std::bit_cast<uint64_t>(reading.value);
  if (!std::isfinite(reading.value)) return ptxemu::value_text(ptx::Type::F64, bits);
  return ptxemu::value_text(reading.type,
                            numerics::convert(FloatLayout(reading.type).format, numerics::kF64, bits));
}

std::string exact_text(const Reading& reading) {
  if (reading.error == 0) return value_text(reading);
  if (!std::isfinite(reading.error)) return fmt::format("{}", reading.error);
  const long double exact = static_cast<long double>(finite_part(reading.value)) + reading.error;
  // What is left of an exact zero is the shadow's own rounding.
  if (std::abs(exact) < 1e-9 * std::abs(reading.error)) return "0";
  const double agreeing = std::log10(std::abs(static_cast<double>(exact) / reading.error));
  return fmt::format("{:.{}g}", exact, static_cast<int>(std::clamp(agreeing + 4, 6.0, 19.0)));
}

std::string name_of(const Output& output) {
  return fmt::format("{} of {}", output.name, bare_name(demangle(output.kernel)));
}

std::string worst_text(const Output& output) {
  return fmt::format("[{}] is {}, not {}", output.worst_index, value_text(output.worst),
                     exact_text(output.worst));
}

std::string effect_text(const Loss& loss, const Accuracy& accuracy) {
  std::vector<std::string> parts;
  if (loss.effect) {
    const Output& output = accuracy.outputs[loss.effect->output];
    const bool magnifies = loss.cause == Cause::Cancellation;
    parts.push_back(fmt::format(
        "{:.0f}% of the error of {}, which would be {}, not {}, if this line{} were exact",
        100 * loss.effect->caused / output.error, name_of(output), error_text(loss.effect->if_exact),
        error_text(output.error), magnifies ? " and its operands" : ""));
  }
  if (loss.misled != 0) {
    parts.push_back(fmt::format("it misleads {} of {}; what they would have computed is not measured",
                                loss.misled, count_of(loss.threads, "thread")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string verdict_of(const Accuracy& accuracy) {
  if (const auto count = std::ranges::count_if(accuracy.losses, &Loss::matters))
    return fmt::format("{} {} more than the tolerance", count_of(count, "line"),
                       count == 1 ? "loses" : "lose");
  if (accuracy.outputs.empty()) return "No launch left a float that it had computed";
  const Output& worst = accuracy.outputs.front();
  if (worst.error > worst.tolerance) return "No one line loses more than the tolerance, but together they do";
  return fmt::format("Every output{} is within the tolerance",
                     accuracy.blocks_followed != accuracy.blocks ? " of the sample" : "");
}

ThreadName thread_of(const Example& example) {
  const Site& site = example.site;
  return {site.launch->program->kernel().function->name, site.launch->config.number, site.block(),
          site.thread(example.lane), site.launch->config.child};
}

std::vector<std::pair<std::string, std::string>> values_of(const Example& example) {
  std::vector<std::pair<std::string, std::string>> values;
  const auto add = [&](std::string_view role, const Reading& reading) {
    values.emplace_back(
        role, value_text(reading) + (reading.error != 0 ? ", for an exact " + exact_text(reading) : ""));
  };
  for (const Reading& operand : example.operands)
    add(!is_product(example) ? "operand" : values.empty() ? "A * B" : "C", operand);
  if (example.result) add("result", *example.result);
  return values;
}

std::vector<std::string> caveats_of(const Accuracy& accuracy) {
  std::vector<std::string> caveats;
  if (accuracy.blocks_followed != accuracy.blocks) {
    caveats.push_back(
        fmt::format("This is a sample: {} of {} blocks. A loss in a few of the others would be missed; "
                    "--every-block follows all.",
                    accuracy.blocks_followed, accuracy.blocks));
  }
  if (!accuracy.library_writers.empty()) {
    caveats.push_back(
        fmt::format("Library operations are not followed: {}. Their results count as exact, and what kernels "
                    "pass to them is "
                    "measured as an output.",
                    some_of(accuracy.library_writers)));
  }
  std::vector<std::string> non_finite;
  for (const Output& output : accuracy.outputs) {
    if (output.non_finite != 0)
      non_finite.push_back(fmt::format("{} in {}", output.non_finite, name_of(output)));
  }
  if (!non_finite.empty()) {
    caveats.push_back(
        fmt::format("There are NaNs or infinities: {}. Those that exact arithmetic gives too count as no "
                    "error; `ptxemu replay` explains them.",
                    some_of(non_finite)));
  }
  std::vector<std::string> places;
  for (const Place& place : accuracy.unfollowed) {
    const std::string_view instruction = place.ptx->instruction;
    places.push_back(fmt::format("{} ({})", file_and_line(place), mnemonic_in(instruction)));
  }
  if (!places.empty())
    caveats.push_back(
        fmt::format("Errors are not followed through {}. What comes out counts as exact.", some_of(places)));
  return caveats;
}

}  // namespace ptxemu::accuracy
