// LU factorisation and its solves, which cuBLAS and cuSOLVER share. Without pivots, rows stay in place.
#pragma once

#include <optional>

#include "runtime/libraries/step.h"

namespace ptxemu::libraries {

// LAPACK follows a pivot wherever it leads, so one that is no row refuses the step. Those of a symmetric
// matrix may be negated.
std::vector<int32_t> read_pivots(Step& step, const Operand& pivots, int64_t rows,
                                 bool may_be_negated = false);

// Returns LAPACK's `info`.
int factor_lu(const View& a, const std::optional<View>& pivots);
void solve_with_lu(char operation, const View& a, const std::vector<int32_t>& pivots, const View& b);

}  // namespace ptxemu::libraries
