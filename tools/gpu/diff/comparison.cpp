#include "tools/gpu/diff/comparison.h"

#include <algorithm>

namespace ptxemu::gpu {

size_t Comparison::count(Verdict verdict) const {
  return std::ranges::count(launches, verdict, &LaunchDiff::verdict);
}

Verdict Comparison::verdict() const {
  if (count(Verdict::Different) != 0) return Verdict::Different;
  return launches.empty() || count(Verdict::NotCompared) != 0 ? Verdict::NotCompared : Verdict::Same;
}

std::string_view name_of(Cause cause) {
  switch (cause) {
    case Cause::Race: return "race";
    case Cause::UnwrittenMemory: return "unwritten-memory";
    case Cause::AtomicOrder: return "atomic-order";
    case Cause::Optimization: return "ptxas-optimization";
    case Cause::ModelGap: return "model-gap";
    case Cause::UndefinedBehavior: return "undefined-behavior";
    case Cause::HardwareState: return "hardware-state";
    case Cause::Unknown: break;
  }
  return "unknown";
}

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::Same ? "same" : verdict == Verdict::Different ? "different" : "not-compared";
}

}  // namespace ptxemu::gpu
