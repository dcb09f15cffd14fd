// How far a capture's results are from those of exact arithmetic, and which lines put them there.
//
// One replay keeps a shadow beside each float (shadow.h). Errors are relative, and a mean over an output's
// elements, in which none counts for more than 1.
#pragma once

#include "replay/accuracy/cause.h"
#include "replay/accuracy/outputs.h"
#include "replay/chosen_launches.h"

namespace ptxemu::accuracy {

struct Output {
  std::string name;
  std::string kernel;  // mangled
  ptx::Type type{};
  std::string fate;
  uint64_t elements = 0;
  uint64_t non_finite = 0;
  double error = 0;
  double norm_error = 0;  // |error| / |exact|, of the whole
  double tolerance = 0;
  uint64_t worst_index = 0;
  uint64_t worst_launch = 0;
  Reading worst;
  ErrorMap map;
};

struct Loss {
  // What the line does to the output that it harms most.
  struct Effect {
    size_t output = 0;
    double caused = 0;
    double if_exact = 0;  // the output's error
  };

  Cause cause{};
  Place place;
  Example example;
  std::optional<Place> origin;     // of the operands' error
  std::optional<Place> magnifier;  // a function, of this line's error
  std::optional<Effect> effect;
  uint64_t misled = 0;  // see Account
  uint64_t threads = 0;
  double severity = 0;  // 1 at the tolerance

  bool matters() const { return severity > 1; }
};

struct Accuracy {
  std::vector<Output> outputs;  // the worst first, beside their tolerances
  std::vector<Loss> losses;     // likewise
  std::vector<Place> unfollowed;
  std::vector<std::string> library_writers;
  uint64_t blocks = 0;
  uint64_t blocks_followed = 0;
};

struct AccuracyOptions {
  std::optional<double> tolerance;  // by default, an output may lose about a quarter of its type's digits
  bool every_block = false;         // and not a sample of a long run's
};

Accuracy measure(const ChosenLaunches& launches, EmulatorOptions options, const AccuracyOptions& asked);

}  // namespace ptxemu::accuracy
