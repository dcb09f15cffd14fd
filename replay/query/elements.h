// Elements of arrays, as users name them, and the steps and host calls that read and write them.
#pragma once

#include "replay/query/datum.h"
#include "replay/query/objects.h"
#include "replay/query/walk.h"

namespace ptxemu::trace {

// ARRAY:TYPE[N] or ARRAY:TYPE[N-M], where the array is argN, a variable or an address; or @ADDRESS; or a
// script's ARRAY[I, J].
struct ElementName {
  std::string array;
  std::optional<ptx::Type> type;
  Range indices{0, 0};
  std::vector<int64_t> subscripts;  // a script's

  static bool is_one(std::string_view text) {
    return text.find_first_of("@:[") != std::string_view::npos || text.starts_with("arg");
  }
  static Result<ElementName> parse(std::string_view text);
};

struct Elements {
  Array array;
  ptx::Type type = ptx::Type::B8;
  Bytes bytes;
  // The last of the filter's launches that knows the array. None if the filter names no launch, and the array
  // belongs to none.
  std::optional<Launch> launch;
  // How many come before the array is freed; or with a launch, up to the last of its descendants, if it has
  // any.
  uint64_t events = 0;
};

Result<Elements> resolve(Trace& trace, const Filter& filter, const ElementName& name, ptx::Type default_type);

// One thread's use of one element.
struct ElementAccess {
  const Visit& visit;
  unsigned lane = 0;
  Element element;
  bool reads = false;
  bool writes = false;
  // What a plain load, store or atomic found and left there, if it covers the whole element.
  std::optional<Datum> read;
  std::optional<Datum> written;
};

// A copy's or a memset's.
struct CallAccess {
  const Event& event;
  bool reads = false;
  bool writes = false;
};

// Each returns whether to go on.
struct AccessListener {
  std::function<bool(const ElementAccess&)> on_access;
  std::function<bool(const CallAccess&)> on_call;
};

Result<void> find_accesses(Trace& trace, const Filter& filter, const Elements& elements,
                           const AccessListener& listener);

}  // namespace ptxemu::trace
