// The steps of fuse_products, in their order. Each reads an analysis of the body and asks for edits.
#pragma once

#include "frontend/ptxas/analysis.h"
#include "frontend/ptxas/editor.h"

namespace ptxemu::fuse {

// Folds approximate functions of constants, and makes the other rewrites that --fmad=false does not stop.
void simplify(const Analysis& code, Editor& editor);

// Unrolls the loops in which that brings a product and the next iteration's sum together.
void unroll_loops(const Analysis& code, Editor& editor);

// Absorbs products into the sums and the scalings that use them.
void contract(const Analysis& code, Editor& editor);

// Swaps operands where that decides which of two NaNs survives.
void order_operands(const Analysis& code, Editor& editor);

}  // namespace ptxemu::fuse
