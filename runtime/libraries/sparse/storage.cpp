#include "runtime/libraries/sparse/storage.h"

#include <numeric>

namespace ptxemu::libraries {
namespace {

constexpr const char* kIndexHint = "check the index base, the type of the indices, and the matrix's size";

std::vector<int64_t> read_from(Step& step, const Operand& operand, int base) {
  const View stored = step.input(operand)[0];
  if (!step.stands()) return {};
  std::vector<int64_t> all(stored.rows);
  const auto copy = [&](auto* first) {
    std::transform(first, first + stored.rows, all.begin(), [&](uint64_t index) { return index - base; });
  };
  stored.type == kLong ? copy(reinterpret_cast<int64_t*>(stored.data))
                       : copy(reinterpret_cast<int32_t*>(stored.data));
  return all;
}

}  // namespace

std::vector<int64_t> read_offsets(Step& step, const Operand& offsets, int base, int64_t count) {
  const std::vector<int64_t> all = read_from(step, offsets, base);
  for (size_t i = 0; i < all.size() && step.stands(); ++i) {
    const auto [least, most] = i == 0 ? std::pair<int64_t, int64_t>() : std::pair(all[i - 1], count);
    if (all[i] >= least && all[i] <= most) continue;
    const std::string rule = i == 0           ? fmt::format("the index base is {}", base)
                             : all[i] < least ? fmt::format("the one before is {}", least + base)
                                              : fmt::format("nnz is {}", count);
    step.refuse({true, fmt::format("finds {} in {}[{}], but {}", all[i] + base, offsets.tensor.name, i, rule),
                 kIndexHint});
  }
  return step.stands() ? all : std::vector<int64_t>{0};
}

std::vector<int64_t> read_indices(Step& step, const Operand& indices, int base, int64_t end) {
  std::vector<int64_t> all = read_from(step, indices, base);
  const auto bad = std::ranges::find_if(all, [&](int64_t index) { return index < 0 || index >= end; });
  if (bad == all.end()) return all;
  step.refuse({true,
               fmt::format("finds {} in {}[{}], but they must be from {} to {}", *bad + base,
                           indices.tensor.name, bad - all.begin(), base, end - 1 + base),
               kIndexHint});
  return {};
}

void write_indices(const View& to, std::vector<int64_t> indices, int base) {
  for (int64_t& index : indices) index += base;
  assign(to.block(0, 0, std::ssize(indices), 1), view_of(indices.data(), std::ssize(indices), kLong));
}

std::vector<int64_t> offsets_of(const std::vector<int64_t>& line_of_each, int64_t lines) {
  std::vector<int64_t> offsets(lines + 1);
  for (const int64_t line : line_of_each) ++offsets[line + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

std::vector<int64_t> lines_of(const std::vector<int64_t>& offsets) {
  std::vector<int64_t> lines;
  for (int64_t line = 0; line + 1 < std::ssize(offsets); ++line) lines.resize(offsets[line + 1], line);
  return lines;
}

Pattern read_pattern(Step& step, const SparseMatrix& matrix, std::string_view name) {
  Pattern pattern{matrix.is_by_columns() ? matrix.rows : matrix.columns, matrix.is_by_columns()};
  SparseMatrix filled = matrix;
  std::vector<int64_t> rows;
  if (matrix.is_vector) {
    pattern.starts.push_back(matrix.count);
  } else if (matrix.format == CUSPARSE_FORMAT_COO) {
    rows = read_indices(step, matrix.major_operand(name), matrix.base, matrix.rows);
    pattern.starts = offsets_of(rows, matrix.rows);
  } else if (matrix.count == 0) {  // It may have no offsets.
    pattern.starts.resize(matrix.rows + matrix.columns - pattern.width + 1);
  } else {
    pattern.starts = read_offsets(step, matrix.major_operand(name), matrix.base, matrix.count);
    filled.count = pattern.starts.back();
  }
  pattern.indices = read_indices(step, filled.minor_operand(name), matrix.base, pattern.width);
  if (!step.stands()) return {};
  if (std::ranges::is_sorted(rows)) return pattern;
  pattern.places.resize(rows.size());
  std::iota(pattern.places.begin(), pattern.places.end(), 0);
  std::ranges::stable_sort(pattern.places, {}, [&](int64_t place) { return rows[place]; });
  const std::vector<int64_t> stored = pattern.indices;
  std::ranges::transform(pattern.places, pattern.indices.begin(),
                         [&](int64_t place) { return stored[place]; });
  return pattern;
}

void write_sparse(Step& step, const SparseMatrix& matrix, std::string_view name, const SparseResult& result) {
  const Pattern& pattern = result.pattern;
  if (step.stands() && pattern.count() != matrix.count)
    step.refuse({true,
                 fmt::format("gives {} {} entries, and its nnz is {}", name, pattern.count(), matrix.count),
                 "the inputs must not change between the calls that count the entries and write them"});
  const auto declare = [&](const Operand& it) {
    return it.place.pointer != nullptr ? step.output(it)[0] : View{};
  };
  const View major = declare(matrix.major_operand(name));
  const View minor = declare(matrix.minor_operand(name));
  const View values = declare(matrix.values_operand(name));
  step.compute([&](int64_t) {
    if (major.data != nullptr)
      write_indices(major, matrix.format == CUSPARSE_FORMAT_COO ? lines_of(pattern.starts) : pattern.starts,
                    matrix.base);
    if (minor.data != nullptr) write_indices(minor, pattern.indices, matrix.base);
    if (values.data != nullptr) assign(values, view_of(result.values.data(), pattern.count(), kZ));
  });
}

}  // namespace ptxemu::libraries
