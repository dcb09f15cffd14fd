// nan and inf: where a value that reached global memory was born, and why.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "emulator/checks/describe.h"
#include "emulator/checks/downloads.h"
#include "emulator/checks/float_reason.h"
#include "emulator/checks/registry.h"
#include "emulator/checks/suppliers.h"
#include "emulator/common/value_text.h"

namespace ptxemu {
namespace {

const Poison* ancestor(const Witness& operand, unsigned lane) {
  return operand.poisons && (*operand.poisons)[lane].birth ? &(*operand.poisons)[lane] : nullptr;
}

void add_once(Finding& finding, Related note) {
  const auto same = [&](const Related& other) {
    if (other.place.call || note.place.call) return other.place.call == note.place.call;
    return other.place.stack == note.place.stack &&
           (!note.place.stack.empty() || other.place.ptx->line == note.place.ptx->line);
  };
  if (std::ranges::none_of(finding.related, same)) finding.related.push_back(std::move(note));
}

Place birthplace(const Poison& poison, const FloatReason& reason) {
  if (poison.birth->library) return place_of(poison.birth->library->call);
  const Site& site = poison.birth->site;
  if (reason.in_product) return place_of_product(site);
  // nvcc itself fuses the last multiplication of expf into a sum, and gives that the sum's line.
  if (poison.taint == Taint::Infinity && site.op->info->exponential) {
    for (const Value& source : site.op->info->sources) {
      for (const Supplier& supplier : suppliers_of(site, source)) {
        if (!supplier.direct || !supplier.info->has(kExponential)) continue;
        Place place = place_of(site, *supplier.info);
        place.ptx = place_of(site).ptx;
        return place;
      }
    }
  }
  return place_of(site);
}

// An infinity or a flushed zero among the operands has a birth of its own, and that is the better hint.
void note_ancestor(const Poison& poison, const std::string& name, Finding& finding) {
  const FloatReason reason = reason_for(poison);
  const std::string_view what =
      poison.taint == Taint::Infinity ? "an infinity that was born here" : "a zero that was made here";
  add_once(finding, {"operand", fmt::format("{} comes from {}: {}", name, what, reason.text),
                     birthplace(poison, reason)});
  finding.hint = reason.hint;
  for (const Witness& operand : poison.birth->operands) {
    if (const Poison* earlier = ancestor(operand, poison.lane)) note_ancestor(*earlier, "that", finding);
  }
}

void note_operands(const Poison& poison, size_t count, Finding& finding) {
  const Site& site = poison.birth->site;
  for (const Witness& operand : std::span(poison.birth->operands).first(count)) {
    const Poison* earlier = ancestor(operand, poison.lane);
    // The reciprocal inside a fused division is not the user's. Its operand, the divisor, is.
    if (earlier != nullptr && !earlier->birth->library && earlier->birth->site.op->info->glue) {
      note_operands(*earlier, 1, finding);
      continue;
    }
    OperandValue value = operand_value(site, operand.value, operand.bits[poison.lane]);
    if (poison.birth->product)
      value.name = operand_name(*poison.birth->product, &operand - poison.birth->operands.data());
    finding.operands.push_back(value);
    if (earlier != nullptr) note_ancestor(*earlier, value.name, finding);
    if (site.launch->config.is_operator) continue;
    for (const Supplier& supplier : suppliers_of(site, operand.value)) {
      const std::string_view how =
          !supplier.direct ? (supplier.certain ? "is computed from this" : "may be computed from this")
                           : (supplier.certain ? "comes from here" : "may come from here");
      Place place = place_of(site, *supplier.info);
      if (!place.stack.empty() && place.stack == finding.location.stack) continue;
      add_once(finding,
               {"operand", fmt::format("{} = {} {}", value.name, value.text, how), std::move(place)});
    }
  }
}

// Tells one birth from another, but not one execution of an op from the next.
const void* bearer_of(const Poison& poison) {
  return poison.birth->library ? static_cast<const void*>(poison.birth->library.get())
                               : poison.birth->site.op;
}

Finding birth_finding(const Poison& poison) {
  const bool nan = poison.taint == Taint::Nan;
  const FindingKind kind = nan ? FindingKind::Nan : FindingKind::Inf;
  const auto& [born, library] = std::tie(poison.birth->site, poison.birth->library);
  const FloatReason reason = reason_for(poison);
  Finding finding = library ? finding_at(kind, library->call) : finding_at(kind, born, poison.lane);
  finding.severity = nan ? Severity::Error : Severity::Warning;
  finding.message = fmt::format("{}: {}", nan ? "NaN is born" : "an infinity is born", reason.text);
  finding.hint = reason.hint;
  finding.location = birthplace(poison, reason);
  if (library) {
    finding.count = library->count;
    for (const auto& [name, type, bits] : library->operands)
      finding.operands.push_back({name, std::string(ptx::name_of(type)), bits, value_text(type, bits)});
    if (library->ancestor.taint == Taint::Infinity)
      note_ancestor(library->ancestor, library->infinite_input, finding);
    return finding;
  }
  note_operands(poison, reason.in_product ? 2 : poison.birth->operands.size(), finding);
  if (born.op->info->fused_with != nullptr && !reason.in_product && !born.launch->config.is_operator) {
    const Place product = place_of_product(born);
    if (product.stack != finding.location.stack)
      add_once(finding, {"fused", "ptxas fuses this multiplication into it", product});
  }
  return finding;
}

std::string_view noun_of(const Poison& poison) {
  return poison.taint == Taint::Nan ? "the NaN" : "the infinity";
}

class FloatCheck final : public ListensAs<IncidentListener, MemoryListener> {
 public:
  FloatCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_incidents(std::span<const AnyIncident* const> incidents) override;
  void on_poison_use(const PoisonUse& use) override;
  void on_arrival(const Arrival& arrival) override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_library_end(const LibraryEvent& event) override;

 private:
  using Bearers = std::vector<const void*>;  // of the infinities that a NaN's finding tells of

  void note_explained(const Poison& poison, Bearers& explained) const;
  bool is_wanted(const Poison& poison, const Bearers& explained) const;

  KindSet kinds_;
  FindingSink& sink_;
  Bearers explained_;  // in this launch
};

void FloatCheck::note_explained(const Poison& poison, Bearers& explained) const {
  if (poison.taint != Taint::Nan || !kinds_.has(FindingKind::Nan)) return;
  if (const auto& library = poison.birth->library; library && library->ancestor.birth)
    explained.push_back(bearer_of(library->ancestor));
  for (const Witness& operand : poison.birth->operands) {
    if (const Poison* earlier = ancestor(operand, poison.lane)) explained.push_back(bearer_of(*earlier));
  }
}

bool FloatCheck::is_wanted(const Poison& poison, const Bearers& explained) const {
  if (poison.taint == Taint::Nan) return kinds_.has(FindingKind::Nan);
  return poison.taint == Taint::Infinity && kinds_.has(FindingKind::Inf) &&
         std::ranges::count(explained, bearer_of(poison)) == 0;
}

void FloatCheck::on_incidents(std::span<const AnyIncident* const> incidents) {
  explained_.clear();
  for (const AnyIncident* incident : incidents) {
    if (const auto* use = std::get_if<PoisonUse>(incident)) note_explained(use->poison, explained_);
    if (const auto* arrival = std::get_if<Arrival>(incident)) note_explained(arrival->poison, explained_);
  }
}

void FloatCheck::on_poison_use(const PoisonUse& use) {
  const Poison& poison = use.poison;
  if (!is_wanted(poison, explained_)) return;
  const bool nan = poison.taint == Taint::Nan;
  Finding finding = birth_finding(poison);
  finding.count = use.count;
  const std::optional<MemoryOperand>& memory = use.site.op->info->memory;
  const std::string target =
      element_in(use.object, use.address, memory ? memory->element_bytes : 1, use.site.launch.get());
  finding.related.push_back(
      {"store", fmt::format("{} is stored here, to {}", nan ? "the NaN" : "a value that it affects", target),
       place_of(use.site)});
  finding.related.push_back(launch_note(*poison.birth->site.launch));
  sink_.add(std::move(finding));
}

void FloatCheck::on_arrival(const Arrival& arrival) {
  if (!is_wanted(arrival.poison, explained_)) return;
  Finding finding = birth_finding(arrival.poison);
  finding.related.push_back(arrival_note(arrival, noun_of(arrival.poison)));
  finding.related.push_back(launch_note(*arrival.site.launch));
  sink_.add(std::move(finding));
}

void FloatCheck::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  const std::vector<Poison> downloaded = deferred_in_download(copy, to, from);
  Bearers explained;
  for (const Poison& poison : downloaded) note_explained(poison, explained);
  for (const Poison& poison : downloaded) {
    if (!is_wanted(poison, explained)) continue;
    Finding finding = birth_finding(poison);
    finding.related.push_back(
        {"use", fmt::format("{} reaches the host here", noun_of(poison)), place_of(copy.call)});
    sink_.add(std::move(finding));
  }
}

void FloatCheck::on_library_end(const LibraryEvent& event) {
  for (const Poison& poison : event.births) {
    if (is_wanted(poison, {})) sink_.add(birth_finding(poison));
  }
}

}  // namespace

std::unique_ptr<Listener> make_float_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<FloatCheck>(kinds, sink);
}

}  // namespace ptxemu
