#include "replay/accuracy/outputs.h"

#include <fmt/core.h>

#include <cstring>

namespace ptxemu::accuracy {
namespace {

// An exact value this far below its error is a zero, which no error is small beside.
constexpr double kExactZero = 1e-8;
constexpr uint64_t kMostMapCells = 1 << 14;

std::string name_in(const Launch& launch, const Allocation& allocation) {
  for (const NamedArgument& named : launch.config.names) {
    if (named.array && allocation.contains(DeviceAddress{named.array->address})) return named.name;
  }
  if (!allocation.name.empty()) return allocation.name;
  const std::vector<std::byte>& arguments = launch.config.arguments;
  for (size_t i = 0; i < launch.program->parameters.size(); ++i) {
    const Placement& parameter = launch.program->parameters[i];
    for (uint64_t at = 0, pointer = 0; at + sizeof pointer <= parameter.bytes; at += sizeof pointer) {
      if (parameter.address + at + sizeof pointer > arguments.size()) break;
      std::memcpy(&pointer, &arguments[parameter.address + at], sizeof pointer);
      if (!allocation.contains(DeviceAddress{pointer})) continue;
      return parameter.bytes == sizeof pointer ? fmt::format("arg{}", i) : fmt::format("arg{}+{}", i, at);
    }
  }
  return fmt::format("{:#x}", raw(allocation.start));
}

// What an element's error is measured against. A subnormal among ordinary numbers, as in the tail of a
// sigmoid, may as well be zero.
double size_of(double exact, double typical, const Precision& precision) {
  if (exact >= precision.least_normal) return exact;
  return std::max(precision.least_normal, typical * precision.roundoff * precision.roundoff);
}

// A page's planes, sorted out for sharing its elements' errors among lines.
class PageShares {
 public:
  explicit PageShares(const ShadowPage& page)
      : magnified_(page.find(kMagnified)), magnifiers_(page.find(kMagnifier)) {
    for (const auto& [plane, values] : page.planes) {
      if (plane >= kFirstShare) shares_.emplace_back(plane, values.data());
    }
    std::ranges::sort(shares_);
  }

  // `relative` gives the element's relative error for an absolute one.
  template <class Relative>
  void share_out(uint32_t cell, double error, Relative relative, std::map<Line, LineTally>& lines) const {
    const double whole = relative(error);
    const Plane noted = magnifiers_ != nullptr && magnified_ != nullptr ? magnifiers_[cell] : 0;
    const double magnified = noted != 0 ? finite_part(magnified_[cell]) : 0;
    const double part = std::clamp(magnified / error, 0.0, 1.0);
    // A cancellation answers for what it magnifies. A function cannot help it, so its argument's lines do.
    const Plane magnifier = noted != 0 && cause_of(noted) == Cause::Cancellation ? noted : 0;
    const double taken = magnifier != 0 ? part : 0;
    double sizes = 0;
    for (const auto& [plane, values] : shares_) sizes += std::abs(finite_part(values[cell]));
    const double rate = whole * (1 - taken) / std::max(sizes, std::abs(error));

    double magnifiers_own = 0;
    for (auto at = shares_.begin(); at != shares_.end();) {
      const Line line = line_of(at->first);
      LineTally* tally = nullptr;
      double sum = 0;
      for (; at != shares_.end() && line_of(at->first) == line; ++at) {
        const double share = finite_part(at->second[cell]);
        if (share == 0) continue;
        if (tally == nullptr) tally = &lines[line];
        tally->caused[static_cast<size_t>(cause_of(at->first))] += rate * std::abs(share);
        sum += share;
        if (noted == magnifier) continue;
        tally->through_function += part * rate * std::abs(share);
        tally->function = noted;
      }
      if (magnifier != 0 && line == line_of(magnifier)) {
        magnifiers_own = sum;
      } else if (tally != nullptr) {
        tally->mended += whole - relative(error - sum);
      }
    }
    if (magnifier == 0) return;
    LineTally& tally = lines[line_of(magnifier)];
    tally.caused[static_cast<size_t>(cause_of(magnifier))] += whole * taken;
    tally.mended += whole - std::min({relative(error - magnified), relative(error - magnifiers_own),
                                      relative(error - magnified - magnifiers_own)});
  }

 private:
  const double* magnified_;
  const double* magnifiers_;
  std::vector<std::pair<Plane, const double*>> shares_;
};

}  // namespace

Tally& Outputs::tally_for(const Allocation& allocation, const ShadowPage::Cell& cell,
                          const std::string& fate) {
  const Launch& launch = *launches_[cell.writer];
  const std::string name = name_in(launch, allocation);
  const std::string& kernel = launch.program->kernel().function->name;
  Tally*& tally = by_name_[{name, kernel, cell.type}];
  if (tally != nullptr) return *tally;
  tally = &tallies.emplace_back(Tally{name, kernel, precision_of(cell.type), fate});
  const uint64_t elements = allocation.bytes / tally->precision->bytes;
  tally->map.elements_per_cell = std::bit_ceil(1 + (std::max<uint64_t>(elements, 1) - 1) / kMostMapCells);
  tally->map.cells.assign((elements + tally->map.elements_per_cell - 1) / tally->map.elements_per_cell, -1);
  return *tally;
}

void Outputs::measure(const Allocation& allocation, std::span<const Range> ranges, const std::string& fate,
                      Which which) {
  const auto counts = [&](const ShadowPage::Cell& cell) {
    return cell.type != ptx::Type::None && !cell.is_measured &&
           !(which == Which::Unconsumed && cell.is_consumed);
  };
  const auto each_page = [&](auto visit) {
    for (const Range& range : ranges) memory_.each_page(range.start, range.bytes, visit);
  };
  const auto reading_at = [](const ShadowPage& page, uint32_t cell) {
    return Reading{page.cells[cell].type, page.planes[kValue].second[cell],
                   finite_part(page.planes[kError].second[cell])};
  };
  double typical = 0;
  uint64_t count = 0;
  each_page([&](const ShadowPage& page, uint64_t, uint32_t first, uint32_t end) {
    for (uint32_t cell = first; cell < end; ++cell) {
      if (!counts(page.cells[cell])) continue;
      const Reading reading = reading_at(page, cell);
      typical += std::abs(finite_part(exact_of(reading.value, reading.error)));
      ++count;
    }
  });
  if (count == 0) return;
  typical /= count;

  Tally* tally = nullptr;
  ShadowPage::Cell last;
  each_page([&](ShadowPage& page, uint64_t base, uint32_t first, uint32_t end) {
    const PageShares shares(page);
    for (uint32_t index = first; index < end; ++index) {
      ShadowPage::Cell& cell = page.cells[index];
      if (!counts(cell)) continue;
      cell.is_measured = true;
      if (tally == nullptr || cell.type != last.type || cell.writer != last.writer)
        tally = &tally_for(allocation, last = cell, fate);
      const Reading reading = reading_at(page, index);
      const double exact = finite_part(exact_of(reading.value, reading.error));
      const bool is_zero = std::abs(exact) <= kExactZero * std::abs(reading.error);
      const double size = size_of(is_zero ? typical : std::abs(exact), typical, *tally->precision);
      // What is left of the error of an infinity is measured against that error itself.
      const auto relative = [beside = std::isfinite(reading.value) ? size
                                                                   : std::abs(reading.error)](double error) {
        return error == 0 ? 0 : std::min(1.0, std::abs(error) / beside);
      };
      const double error = relative(reading.error);
      ++tally->elements;
      tally->non_finite += std::isfinite(reading.value) ? 0 : 1;
      tally->error += error;
      tally->error_squares += static_cast<long double>(reading.error) * reading.error;
      tally->exact_squares += static_cast<long double>(exact) * exact;
      const uint64_t top = base + ((index + 1) << page.shift) - 1 - raw(allocation.start);
      const uint64_t element = top >> std::countr_zero(tally->precision->bytes);
      if (error > tally->worst.error)
        tally->worst = {error, element, launches_[cell.writer]->config.number, reading};
      if (const uint64_t at = element >> std::countr_zero(tally->map.elements_per_cell);
          at < tally->map.cells.size())
        tally->map.cells[at] = std::max(tally->map.cells[at], static_cast<float>(error));
      if (error != 0) shares.share_out(index, reading.error, relative, tally->lines);
    }
  });
}

}  // namespace ptxemu::accuracy
