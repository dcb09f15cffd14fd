#include "replay/query/elements.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "emulator/common/scalar_parser.h"
#include "support/bits.h"
#include "support/options.h"

namespace ptxemu::trace {
namespace {

using ptx::Space;

std::optional<Array> array_called(const Objects& objects, const std::string& name) {
  const auto address = parse_address(name);
  if (!address) return objects.array_named(name);
  const Allocate* allocation = objects.allocation_at(*address);
  if (allocation == nullptr) return std::nullopt;
  return Array{name, Space::Global, {*address, allocation->address + allocation->bytes - *address}};
}

// Follows the launches, copies and memsets that one grid leads to. In CUDA, it is not complete before they
// are.
class Descendants {
 public:
  explicit Descendants(const Launch& ancestor) : number_(ancestor.number), grids_{ancestor.child} {}

  // Of the events after the ancestor's, in order: whether it is the end of one of them.
  bool is_ended_by(const Event& event) {
    if (const auto* launch = std::get_if<Launch>(&event.what)) {
      in_family_ = launch->number == number_;
      in_descendant_ = in_family_ && launch->child != 0 && grids_.contains(event.parent.value_or(0));
      if (in_descendant_) grids_.insert(launch->child);
      return false;
    }
    if (std::holds_alternative<LaunchEnd>(event.what)) return in_descendant_;
    return in_family_ && event.parent && grids_.contains(*event.parent);
  }

 private:
  uint64_t number_;
  std::set<uint64_t> grids_;
  bool in_family_ = true;
  bool in_descendant_ = false;
};

class AccessFinder final : public Visitor {
 public:
  AccessFinder(const Definitions& definitions, const Elements& elements, const AccessListener& listener)
      : definitions_(definitions), elements_(elements), listener_(listener), size_(bytes_of(elements.type)) {}

  bool on_event(const Event& event) override {
    bool reads = false;
    bool writes = false;
    if (const auto* copy = std::get_if<Copy>(&event.what)) {
      reads = reaches({copy->from, copy->extent});
      writes = reaches({copy->to, copy->extent});
    } else if (const auto* set = std::get_if<Set>(&event.what)) {
      writes = reaches({set->to, set->extent});
    } else if (const auto* operation = std::get_if<LibraryOperation>(&event.what);
               operation != nullptr && operation->was_computed) {
      for (const Tensor& tensor : operation->tensors)
        (tensor.role == Tensor::Role::Input ? reads : writes) |=
            elements_.array.space == Space::Global &&
            tensor.reaches(elements_.bytes.address, elements_.bytes.count);
    }
    return (!reads && !writes) || listener_.on_call({event, reads, writes});
  }

  bool on_step(const Visit& visit) override {
    const Step& step = visit.step;
    // Another kernel has other variables at these shared addresses.
    if (elements_.array.space == Space::Shared && visit.launch.kernel != elements_.launch->kernel)
      return true;
    for (const unsigned lane : step.op->access ? visit.lanes : LaneMask{}) {
      const Dataflow flow = step.op->dataflow();
      const ElementAccess access{visit, lane, {}, flow != Dataflow::Store, flow != Dataflow::Load};
      if (!tell(access, locate(definitions_, visit.launch, step, lane), step.op->access->bytes)) return false;
    }
    for (const Move& move : step.moves) {
      const auto at = [&](uint64_t address) {
        return locate(definitions_, visit.launch, step, move.lane, Space::Generic, address);
      };
      if (!visit.wanted.has(move.lane)) continue;
      if (!tell({visit, move.lane, {}, true, false}, at(move.from), move.bytes) ||
          !tell({visit, move.lane, {}, step.moved == MoveKind::Reduce, true}, at(move.to), move.bytes)) {
        return false;
      }
    }
    return true;
  }

 private:
  bool reaches(const Rows& rows) const {
    if (elements_.array.space != Space::Global || rows.side.memory == "host") return false;
    const uint64_t end = std::min(rows.end(), elements_.bytes.end());
    for (uint64_t at = std::max(rows.side.address, elements_.bytes.address); at < end; ++at) {
      if (rows.rank_of(at)) return true;
    }
    return false;
  }

  bool tell(ElementAccess access, const Location& start, uint64_t count) const {
    const Bytes& wanted = elements_.bytes;
    if (start.space != elements_.array.space || start.address + count <= wanted.address) return true;
    const uint64_t skipped =
        start.address > wanted.address ? (start.address - wanted.address) / size_ * size_ : 0;
    for (uint64_t at = wanted.address + skipped; at < std::min(wanted.end(), start.address + count);
         at += size_) {
      access.element = element_of(&elements_.array, {start.space, start.owner, at}, elements_.type);
      access.read = access.written = std::nullopt;
      if (access.visit.step.op->access && at >= start.address && at + size_ <= start.address + count) {
        add_values(access, at - start.address);
      }
      if (!listener_.on_access(access)) return false;
    }
    return true;
  }

  void add_values(ElementAccess& access, uint64_t offset) const {
    const Step& step = access.visit.step;
    // The columns hold the accessed bytes in equal shares.
    const auto value_in = [&](const std::vector<Column>& columns, size_t first,
                              size_t stride) -> std::optional<Datum> {
      const size_t shares = columns.size() > first ? (columns.size() - first + stride - 1) / stride : 0;
      const uint64_t share = shares == 0 ? 0 : step.op->access->bytes / shares;
      if (share == 0 || share > sizeof(uint64_t) || step.op->access->bytes % shares != 0) return std::nullopt;
      uint64_t bits = 0;
      for (uint64_t i = 0, at = offset; i < size_; ++i, ++at) {
        bits |= (columns[first + at / share * stride].at(access.lane) >> at % share * 8 & 0xff) << i * 8;
      }
      return Datum{elements_.type, bits};
    };
    if (step.op->dataflow() == Dataflow::Load) access.read = value_in(step.results, 0, 1);
    if (step.op->dataflow() == Dataflow::Store) access.written = value_in(step.sources, 1, 1);
    if (step.op->dataflow() != Dataflow::Atomic) return;
    access.read = value_in(step.extras, 0, 2);
    access.written = value_in(step.extras, 1, 2);
  }

  const Definitions& definitions_;
  const Elements& elements_;
  const AccessListener& listener_;
  const uint64_t size_;
};

}  // namespace

Result<ElementName> ElementName::parse(std::string_view text) {
  const Error malformed =
      bad_usage(fmt::format("expected an element such as arg0:f32[7] or tile:f16[0-31], or an address such "
                            "as @0x200000000010, not '{}'",
                            text));
  ElementName name;
  if (text.starts_with('@')) text.remove_prefix(1);
  const size_t bracket = text.ends_with(']') ? text.rfind('[') : std::string_view::npos;
  if (bracket != std::string_view::npos && bracket != 0 && text.find(':') == std::string_view::npos) {
    std::istringstream rest(std::string(text.substr(bracket + 1)));
    char next = ',';
    while (next == ',' && rest >> name.subscripts.emplace_back() >> next) continue;
    if (next != ']' || rest.get() != EOF) return malformed;
    name.array = text.substr(0, bracket);
    return name;
  }
  if (bracket != std::string_view::npos) {
    if (!trace::parse(text.substr(bracket + 1, text.size() - bracket - 2), name.indices)) return malformed;
    text = text.substr(0, bracket);
  }
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    name.type = ptx::type_named(text.substr(colon + 1));
    if (!name.type || ptx::bits_of(*name.type) < 8 || ptx::bits_of(*name.type) > 64) return malformed;
    text = text.substr(0, colon);
  }
  if (text.empty() || (!name.type && (bracket != std::string_view::npos || !parse_address(text))))
    return malformed;
  name.array = text;
  return name;
}

Result<Elements> resolve(Trace& trace, const Filter& filter, const ElementName& name,
                         ptx::Type default_type) {
  const bool names_launch = filter.kernel || filter.launches != Range{} || filter.children != Range{};
  std::optional<Elements> found;
  std::optional<Array> lasting;  // an address or a variable, for as long as it is allocated
  Objects objects(trace);
  Objects outside(trace);  // of any launch
  uint64_t events = 0;
  std::optional<Descendants> descendants;  // of the launch that was found
  const auto read = each_event(trace, [&](const Event& event) {
    objects.apply(event);
    outside.apply(event);
    if (descendants && descendants->is_ended_by(event)) found->events = events + 1;
    if (const auto* launch = std::get_if<Launch>(&event.what);
        launch != nullptr && filter.selects(trace, *launch)) {
      objects.enter(*launch);
      const auto array = lasting && !names_launch ? std::nullopt : array_called(objects, name.array);
      if (array) {
        found = {.array = *array, .launch = *launch};
        descendants.emplace(*launch);
      }
    } else if (const auto* made = std::get_if<Allocate>(&event.what)) {
      if (!lasting && (!made->name.empty() || parse_address(name.array)))
        lasting = array_called(outside, name.array);
    } else if (lasting && outside.allocation_at(lasting->bytes.address) == nullptr) {
      lasting.reset();
    }
    ++events;
    if (lasting && !names_launch) {
      found = {.array = *lasting, .events = events};
      descendants.reset();
    }
    return true;
  });
  if (!read) return read.error();
  if (!found) {
    const char* problem = parse_address(name.array)       ? "lies in no allocation"
                          : name.array.starts_with("arg") ? "points to device memory in no launch"
                                                          : "is no variable of any launch";
    return bad_usage(fmt::format("{} {}{}", name.array, problem,
                                 filter.leaves_out_grids() ? " that the options select" : ""));
  }

  if (!name.subscripts.empty()) {
    const ScriptArray* array = found->launch ? array_named(found->launch->names, name.array) : nullptr;
    if (array == nullptr)
      return bad_usage(fmt::format("the type of {0} is not known: name it, as in {0}:f32[7]", name.array));
    const Result<uint64_t> address = array->address_of(name.array, name.subscripts);
    if (!address) return address.error();
    found->type = array->element_type();
    found->bytes = {*address, bytes_of(found->type)};
    return *std::move(found);
  }
  found->type = name.type.value_or(default_type);
  const uint64_t size = bytes_of(found->type);
  const uint64_t count = found->array.bytes.count / size;
  const uint64_t last = name.indices.last == UINT64_MAX ? count - 1 : name.indices.last;
  if (name.indices.first >= count || last >= count) {
    return bad_usage(
        fmt::format("{} has only {} elements of {}", name.array, count, ptx::name_of(found->type)));
  }
  found->bytes = {found->array.bytes.address + name.indices.first * size,
                  (last - name.indices.first + 1) * size};
  return *std::move(found);
}

Result<void> find_accesses(Trace& trace, const Filter& filter, const Elements& elements,
                           const AccessListener& listener) {
  AccessFinder finder(trace, elements, listener);
  return walk(trace, filter, finder);
}

}  // namespace ptxemu::trace
