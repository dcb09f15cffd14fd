#pragma once

#include "replay/debug/language/expression.h"
#include "replay/debug/language/value.h"

namespace ptxemu::debug {

// Integers are computed in 64 bits. `a && b` is false if either is, even where the other cannot be evaluated,
// and `a || b` likewise true.
TypedValue evaluate(const Expression& expression, const Scope& scope);
bool is_true(const Expression& expression, const Scope& scope);

// A pointer's value, an array's start, or a number.
uint64_t address_in(const TypedValue& datum, const Scope& scope);

}  // namespace ptxemu::debug
