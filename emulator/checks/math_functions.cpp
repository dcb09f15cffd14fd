// nvcc inlines the math library without a name. So the name is taken from the user's statement: that of the
// one function in it that would fail on these arguments on the host too.
#include "emulator/checks/math_functions.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <map>
#include <regex>
#include <set>

#include "emulator/checks/describe.h"
#include "emulator/common/value_text.h"
#include "support/sources.h"
#include "support/text.h"

namespace ptxemu {
namespace {

struct MathFunction {
  std::string_view name;
  double (*of_one)(double) = nullptr;
  double (*of_two)(double, double) = nullptr;
};

// These stand in for functions that the host lacks, with the same domains and poles.
double on_unit_interval(double x) { return std::log(x) - std::log(1 - x); }
double on_twice_that(double x) { return on_unit_interval(x / 2); }

constexpr MathFunction kMathFunctions[] = {
    {"log", std::log},
    {"log2", std::log2},
    {"log10", std::log10},
    {"log1p", std::log1p},
    {"logb", std::logb},
    {"exp", std::exp},
    {"exp2", std::exp2},
    {"exp10", exp10},
    {"expm1", std::expm1},
    {"sinh", std::sinh},
    {"cosh", std::cosh},
    {"asin", std::asin},
    {"acos", std::acos},
    {"acosh", std::acosh},
    {"atanh", std::atanh},
    {"sin", std::sin},
    {"cos", std::cos},
    {"tan", std::tan},
    {"tgamma", std::tgamma},
    {"lgamma", std::lgamma},
    {"y0", y0},
    {"y1", y1},
    {"sqrt", std::sqrt},
    {"rsqrt", std::sqrt},
    {"erfinv", std::atanh},
    {"erfcinv", on_twice_that},
    {"normcdfinv", on_unit_interval},
    {"pow", nullptr, std::pow},
    {"fmod", nullptr, std::fmod},
    {"remainder", nullptr, std::remainder},
};

// "logf", "__logf", "hlog", and "__nv_log", which is its name with -G.
const MathFunction* math_function_named(const std::string& name) {
  const auto* found = std::ranges::find_if(kMathFunctions, [&](const MathFunction& function) {
    return name.find(function.name) != std::string::npos &&
           std::regex_match(name, std::regex(fmt::format("(__nv_|__|h|h2)?{}f?", function.name)));
  });
  return found != std::end(kMathFunctions) ? found : nullptr;
}

std::string statement_at(const Site& site) {
  constexpr size_t kMostLines = 4;
  const Place place = place_of(site);
  const SourceFrame* frame = user_frame(place.stack);
  const std::string source = frame != nullptr ? read_source(frame->file).value_or("") : "";
  const std::vector<std::string_view> lines = split_lines(source);
  std::string statement;
  for (size_t i = 0; frame != nullptr && i < kMostLines && frame->line + i <= lines.size(); ++i) {
    statement += lines[frame->line + i - 1].substr(0, lines[frame->line + i - 1].find("//"));
    if (std::ranges::count(statement, '(') <= std::ranges::count(statement, ')') &&
        !trimmed(statement).ends_with('='))
      break;
  }
  return statement;
}

}  // namespace

std::optional<std::string> math_call_at(const Site& site, std::span<const double> tested, bool gave_nan) {
  const bool is_single = site.op->info->library_answer.value_or(site.op->info->type) != ptx::Type::F64;
  const auto fails = [&](double result) {
    return gave_nan ? std::isnan(result) : std::isinf(is_single ? static_cast<float>(result) : result);
  };
  const auto text = [&](double number) {
    return is_single ? value_text(ptx::Type::F32, std::bit_cast<uint32_t>(static_cast<float>(number)))
                     : value_text(ptx::Type::F64, std::bit_cast<uint64_t>(number));
  };
  const std::string code = statement_at(site) + " " + site.op->info->function->name + "(";
  const std::regex call(R"((\w+)\s*\()");
  const auto failing_call = [&](const MathFunction& function,
                                const std::string& name) -> std::optional<std::string> {
    for (const double& first : tested) {
      if (function.of_one != nullptr && fails(function.of_one(first)))
        return fmt::format("{}({})", name, text(first));
      for (const double& second : function.of_two != nullptr ? tested : std::span<const double>()) {
        if (&first != &second && fails(function.of_two(first, second)))
          return fmt::format("{}({}, {})", name, text(first), text(second));
      }
    }
    return std::nullopt;
  };
  std::map<const MathFunction*, std::string> calls;
  std::set<std::string> names;  // of all that have a domain
  for (std::sregex_iterator match(code.begin(), code.end(), call); match != std::sregex_iterator(); ++match) {
    const MathFunction* function = math_function_named(match->str(1));
    if (function == nullptr) continue;
    if (!function->name.ends_with("sqrt")) names.insert(match->str(1));
    if (const auto failing = failing_call(*function, match->str(1))) calls.try_emplace(function, *failing);
  }
  // A root is one instruction, which tells its own story.
  if (calls.size() == 1 && !calls.begin()->first->name.ends_with("sqrt")) return calls.begin()->second;
  const bool is_only_one = calls.empty() && names.size() == 1 && site.op->info->library_answer;
  return is_only_one ? std::optional(*names.begin() + "(...)") : std::nullopt;
}

}  // namespace ptxemu
