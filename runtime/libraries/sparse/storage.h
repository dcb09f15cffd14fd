// Reads a sparse matrix's arrays from the device, and writes them.
#pragma once

#include "runtime/libraries/sparse/algebra.h"
#include "runtime/libraries/sparse/descriptors.h"

namespace ptxemu::libraries {

// An index that leads outside the matrix refuses the step, and the pattern is then empty.
Pattern read_pattern(Step& step, const SparseMatrix& matrix, std::string_view name);
// These two count from `base`, and return numbers from 0.
std::vector<int64_t> read_offsets(Step& step, const Operand& offsets, int base, int64_t count);
std::vector<int64_t> read_indices(Step& step, const Operand& indices, int base, int64_t end);
void write_indices(const View& to, std::vector<int64_t> indices, int base);

std::vector<int64_t> offsets_of(const std::vector<int64_t>& line_of_each, int64_t lines);
std::vector<int64_t> lines_of(const std::vector<int64_t>& offsets);

// Ends the step. It writes those arrays of `matrix` that are not null.
void write_sparse(Step& step, const SparseMatrix& matrix, std::string_view name, const SparseResult& result);

}  // namespace ptxemu::libraries
