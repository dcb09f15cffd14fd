// integer: a result that C++ leaves undefined was stored, or used as an address.
#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "emulator/checks/registry.h"
#include "emulator/checks/suppliers.h"
#include "emulator/common/value_text.h"
#include "emulator/ir/undefined.h"

namespace ptxemu {
namespace {

std::string type_in_cpp(ptx::Type type) {
  const unsigned bits = ptx::bits_of(type);
  return fmt::format("{}{}", ptx::is_signed(type) ? "" : "unsigned ",
                     bits == 64   ? "long"
                     : bits == 32 ? "int"
                     : bits == 16 ? "short"
                                  : "char");
}

void explain_undefined(const OpInfo& info, const Datum& first, const Datum& last, uint64_t result,
                       Finding& finding) {
  const auto text = [](const Datum& datum) { return value_text(datum.type, datum.bits); };
  const std::optional<uint64_t> on_host = host_result(info, first, last);
  const std::string outcome =
      fmt::format("the GPU gives {}, where an x86 CPU {}", text({info.type, result}),
                  on_host ? "gives " + text({info.type, *on_host}) : "stops with SIGFPE");
  if (info.is(Opcode::Cvt)) {
    finding.message =
        fmt::format("{} is cast to {}, and does not fit: {}", text(first), type_in_cpp(info.type), outcome);
    finding.hint = first.float_class() == FloatClass::Nan ? "test for NaN before the cast"
                   : first.number() < 0 && !ptx::is_signed(info.type)
                       ? "to wrap a negative number, cast it to a signed type first; or clamp it at 0"
                       : "clamp the value before the cast, or cast to a wider type";
  } else if (info.is(Opcode::Shl, Opcode::Shr)) {
    finding.message = fmt::format("a {}-bit value, {}, is shifted by {}: {}", ptx::bits_of(info.type),
                                  text(first), text({ptx::Type::S32, last.bits}), outcome);
    finding.hint = "keep the count below the width, or shift a wider value, as in 1ull << n";
  } else {
    finding.message = fmt::format(
        "{} ({} {} {}): {}", last.bits == 0 ? "an integer is divided by zero" : "a quotient does not fit",
        text(first), info.is(Opcode::Div) ? '/' : '%', text(last), outcome);
    finding.hint = "guard the divisor";
  }
}

class IntegerCheck final : public ListensAs<IncidentListener> {
 public:
  IntegerCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_incidents(std::span<const AnyIncident* const> incidents) override {
    for (const AnyIncident* incident : incidents) {
      const auto* use = std::get_if<PoisonUse>(incident);
      has_reported_nans_ |= use != nullptr && use->poison.taint == Taint::Nan && kinds_.has(FindingKind::Nan);
    }
  }
  void on_poison_use(const PoisonUse& use) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
  bool has_reported_nans_ = false;  // which have no poison from then on
};

void IntegerCheck::on_poison_use(const PoisonUse& use) {
  const Poison& poison = use.poison;
  if (poison.taint != Taint::Undefined) return;
  if (const Poison* cause = float_behind(poison);
      cause != nullptr && kinds_.has(cause->taint == Taint::Nan ? FindingKind::Nan : FindingKind::Inf))
    return;
  const Site& site = poison.birth->site;
  const std::span operands = std::span(poison.birth->operands).first(poison.birth->operands.size() - 1);
  const Datum first{operands.front().value.type, operands.front().bits[poison.lane]};
  const Datum last{operands.back().value.type, operands.back().bits[poison.lane]};
  if (has_reported_nans_ && first.float_class() == FloatClass::Nan) return;

  Finding finding = finding_at(FindingKind::Integer, site, poison.lane);
  finding.severity = Severity::Warning;
  finding.count = use.count;
  explain_undefined(*site.op->info, first, last, poison.birth->operands.back().bits[poison.lane], finding);
  for (const Witness& operand : operands)
    finding.operands.push_back(operand_value(site, operand.value, operand.bits[poison.lane]));
  note_suppliers(site, operands.back().value, finding.operands.back(), finding);
  finding.related.push_back(use_note(use, "what comes of it"));
  finding.related.push_back(launch_note(*site.launch));
  sink_.add(std::move(finding));
}

}  // namespace

std::unique_ptr<Listener> make_integer_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<IntegerCheck>(kinds, sink);
}

}  // namespace ptxemu
