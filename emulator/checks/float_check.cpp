// nan and inf: where a value that reached global memory or an address was born, and why.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <vector>

#include "emulator/checks/describe.h"
#include "emulator/checks/downloads.h"
#include "emulator/checks/float_reason.h"
#include "emulator/checks/host_nans.h"
#include "emulator/checks/registry.h"
#include "emulator/checks/suppliers.h"
#include "emulator/common/value_text.h"

namespace ptxemu {
namespace {

const Poison* ancestor(const Witness& operand, unsigned lane) {
  return operand.poisons && (*operand.poisons)[lane].birth ? &(*operand.poisons)[lane] : nullptr;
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
    note_suppliers(site, operand.value, value, finding);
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
  note_operands(poison, reason.in_product ? 2 : operands_shown(*poison.birth).size(), finding);
  if (born.op->info->fused_with != nullptr && !reason.in_product && !born.launch->config.is_operator) {
    const Place product = place_of_product(born);
    if (product.stack != finding.location.stack)
      add_once(finding, {"fused", "ptxas fuses this multiplication into it", product});
  }
  return finding;
}

// Compilers and the math library compute both arms of a choice, so such a NaN is not the program's.
bool is_an_arm(const OpInfo& op, unsigned depth) {
  const Routine& routine = *op.routine;
  if (depth == 0 || op.results.empty()) return false;
  return std::ranges::any_of(routine.def_use.readers(op.results.front()), [&](uint32_t index) {
    const OpInfo& reader = routine.infos[index];
    return index > op.index() && reader.instruction->location == op.instruction->location &&
           (reader.dataflow() == Dataflow::Select || (!reader.decides() && is_an_arm(reader, depth - 1)));
  });
}

const Poison& cause_of(const PoisonUse& use) {
  const Poison* cast = float_behind(use.poison);
  return cast != nullptr ? *cast : use.poison;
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
  void on_release(const AllocationRef& allocation) override { host_nans_.on_release(*allocation); }
  void on_memset(const Memset& memset, const TransferSide& to) override { host_nans_.on_memset(memset, to); }
  void on_reach(const AllocationRef& allocation, const Storage& storage) override {
    host_nans_.on_reach(allocation, storage);
  }

 private:
  using Bearers = std::vector<const void*>;  // of the infinities that a NaN's finding tells of

  void note_explained(const Poison& poison, Bearers& explained) const;
  bool is_wanted(const Poison& poison, const Bearers& explained) const;
  void note_dropped(std::span<const AnyIncident* const> incidents) const;
  std::vector<const PoisonUse*> siblings_of(const PoisonUse& use) const;
  void add(Finding finding);

  KindSet kinds_;
  FindingSink& sink_;
  HostNans host_nans_;
  std::atomic<bool> has_reported_nan_ = false;  // and so others may be its own
  // The rest are of this launch.
  Bearers explained_;
  std::vector<const PoisonUse*> uses_;
  std::optional<Related> upload_;  // of NaNs that it has computed with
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
  uses_.clear();
  for (const AnyIncident* incident : incidents) {
    if (const auto* use = std::get_if<PoisonUse>(incident))
      note_explained(cause_of(*uses_.emplace_back(use)), explained_);
    if (const auto* arrival = std::get_if<Arrival>(incident)) note_explained(arrival->poison, explained_);
  }
  upload_ = host_nans_.on_launch_end(incidents);
  if (kinds_.has(FindingKind::Nan)) note_dropped(incidents);
}

void FloatCheck::note_dropped(std::span<const AnyIncident* const> incidents) const {
  for (const AnyIncident* incident : incidents) {
    const auto* sighting = std::get_if<NanSighting>(incident);
    if (sighting == nullptr || !sighting->born || sighting->site.launch->config.is_operator) continue;
    const auto is_used = [&](const PoisonUse* use) { return bearer_of(cause_of(*use)) == sighting->site.op; };
    constexpr unsigned kLongestArm = 6;
    const OpInfo& op = *sighting->site.op->info;
    const bool is_domain_error = op.library_answer || (!op.arguments.empty() && !op.exponential);
    if (std::ranges::any_of(uses_, is_used) || (!is_domain_error && is_an_arm(op, kLongestArm))) continue;
    Finding finding = birth_finding(sighting->born);
    finding.severity = Severity::Warning;
    finding.message += ", and is dropped";
    finding.hint = "a comparison, a select or fminf drops it: see that this is meant";
    finding.related.push_back(launch_note(*sighting->site.launch));
    sink_.add_dropped_nan(finding);
  }
}

// One overflow is one finding, at the first of the lines that make a NaN of it.
std::vector<const PoisonUse*> FloatCheck::siblings_of(const PoisonUse& use) const {
  const auto overflow_behind = [](const PoisonUse* each) -> const void* {
    const Poison& nan = cause_of(*each);
    for (const Witness& operand :
         nan.taint == Taint::Nan ? std::span(nan.birth->operands) : std::span<const Witness>()) {
      const Poison* earlier = ancestor(operand, nan.lane);
      if (earlier != nullptr && earlier->taint == Taint::Infinity) return bearer_of(*earlier);
    }
    return nullptr;
  };
  const void* overflow = overflow_behind(&use);
  if (overflow == nullptr) return {&use};
  std::vector<const PoisonUse*> siblings;
  std::ranges::copy_if(uses_, std::back_inserter(siblings),
                       [&](const PoisonUse* it) { return overflow_behind(it) == overflow; });
  std::ranges::stable_sort(siblings, {}, [](const PoisonUse* it) {
    return cause_of(*it).birth->site.op->info->instruction->line;
  });
  return siblings;
}

void FloatCheck::add(Finding finding) {
  if (finding.kind == FindingKind::Nan) has_reported_nan_ = true;
  sink_.add(std::move(finding));
}

void FloatCheck::on_poison_use(const PoisonUse& use) {
  const Poison& poison = cause_of(use);
  if (!is_wanted(poison, explained_)) return;
  const std::vector<const PoisonUse*> siblings = siblings_of(use);
  if (siblings.front() != &use) return;
  const bool nan = poison.taint == Taint::Nan;
  Finding finding = birth_finding(poison);
  finding.count = use.count;
  const bool is_cast = &poison != &use.poison;
  if (is_cast) {
    const Birth& cast = *use.poison.birth;
    const Witness& result = cast.operands.back();
    finding.related.push_back(
        {"use",
         fmt::format("a cast makes the integer {} of it here, where an x86 CPU makes another",
                     value_text(result.value.type, result.bits[use.poison.lane])),
         place_of(cast.site)});
  }
  finding.related.push_back(use_note(use, is_cast ? "what comes of that"
                                          : nan   ? "the NaN"
                                                  : "a value that it affects"));
  for (const PoisonUse* sibling : std::span(siblings).subspan(1)) {
    const Poison& other = cause_of(*sibling);
    finding.count += sibling->count;
    if (bearer_of(other) != bearer_of(poison))
      add_once(finding, {"consequence", "the same infinity makes a NaN here too",
                         birthplace(other, reason_for(other))});
  }
  if (upload_ && nan) {
    finding.related.push_back(*upload_);
    finding.related.back().message = "the launch also computes with NaNs from the host: " + upload_->message;
    if (std::ranges::none_of(poison.birth->operands,
                             [&](const Witness& it) { return ancestor(it, poison.lane) != nullptr; }))
      finding.hint =
          "mend the host's NaNs first: fmaxf and comparisons pass over them, which may have led here";
  }
  if (!poison.birth->library) finding.related.push_back(launch_note(*poison.birth->site.launch));
  add(std::move(finding));
}

void FloatCheck::on_arrival(const Arrival& arrival) {
  if (!is_wanted(arrival.poison, explained_)) return;
  Finding finding = birth_finding(arrival.poison);
  finding.related.push_back(arrival_note(arrival, noun_of(arrival.poison)));
  finding.related.push_back(launch_note(*arrival.site.launch));
  add(std::move(finding));
}

void FloatCheck::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  std::vector<Poison> downloaded = poison_in_download(copy, to, from);
  std::erase_if(downloaded, std::not_fn(is_deferred));
  Bearers explained;
  for (const Poison& poison : downloaded) note_explained(poison, explained);
  for (const Poison& poison : downloaded) {
    if (!is_wanted(poison, explained)) continue;
    Finding finding = birth_finding(poison);
    finding.related.push_back(
        {"use", fmt::format("{} reaches the host here", noun_of(poison)), place_of(copy.call)});
    add(std::move(finding));
  }
  std::optional<Finding> from_host = host_nans_.on_copy(copy, to, from);
  if (from_host && kinds_.has(FindingKind::Nan) && !has_reported_nan_) sink_.add(*std::move(from_host));
}

void FloatCheck::on_library_end(const LibraryEvent& event) {
  host_nans_.on_library_end(event);
  for (const Poison& poison : event.births) {
    if (is_wanted(poison, {})) add(birth_finding(poison));
  }
}

}  // namespace

std::unique_ptr<Listener> make_float_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<FloatCheck>(kinds, sink);
}

}  // namespace ptxemu
