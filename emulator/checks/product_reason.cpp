
#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "emulator/checks/float_reason.h"
#include "emulator/common/float_format.h"
#include "emulator/common/value_text.h"
#include "emulator/machine/poison/matrix_flow.h"

namespace ptxemu {
namespace {

using Reach = ProductStory::Reach;
using matrix::Element;

unsigned whole_row(const ProductStory& story, char matrix, unsigned row) {
  return row + (matrix == 'B' || matrix == 'b' ? 0 : story.first_row);
}

unsigned whole_column(const ProductStory& story, char matrix, unsigned column) {
  return column + (matrix == 'A' || matrix == 'a' || matrix == 'S' ? 0 : story.first_column);
}

std::string matrix_name(char matrix) {
  if (matrix == 'a' || matrix == 'b') return matrix == 'a' ? "scale_A" : "scale_B";
  return matrix == 'S' ? "A's sparsity metadata" : std::string(1, matrix);
}

std::string name_of(const ProductStory& story, const Element& element) {
  const char matrix = element.matrix;
  return fmt::format("{}[{}][{}]", matrix == 'S' ? "the metadata of A" : matrix_name(matrix),
                     whole_row(story, matrix, element.row), whole_column(story, matrix, element.column));
}

std::string unwritten_text(const ProductStory& story) {
  if (story.reach == Reach::Element)
    return fmt::format("{} was never written", name_of(story, story.element));
  const char matrix = story.element.matrix;
  const bool rows = story.reach == Reach::Rows;
  const unsigned first =
      rows ? whole_row(story, matrix, story.first) : whole_column(story, matrix, story.first);
  const std::string_view line = rows ? "row" : "column";
  if (story.first == story.last)
    return fmt::format("{} {} of {} was never written", line, first, matrix_name(matrix));
  return fmt::format("{}s {} to {} of {} were never written", line, first, first + story.last - story.first,
                     matrix_name(matrix));
}

}  // namespace

std::string operand_name(const ProductStory& story, size_t operand) {
  return name_of(story, story.operands[operand]);
}

FloatReason product_reason(const Poison& poison) {
  const ProductStory& story = *poison.birth->product;
  const std::vector<Witness>& operands = poison.birth->operands;
  const auto text = [&](size_t i) {
    return value_text(operands[i].value.type, operands[i].bits[poison.lane]);
  };
  const std::string result = fmt::format("{} of a matrix product", name_of(story, story.element));
  if (poison.taint == Taint::Nan) {
    const auto is_zero = [&](size_t i) {
      return FloatLayout(operands[i].value.type).format.is_zero(operands[i].bits[poison.lane]);
    };
    if (operands.size() == 2 && (is_zero(0) || is_zero(1))) {
      return {fmt::format("0 * inf, in {}", result),
              "a weight of zero does not remove an infinity: keep the other factor finite, even where it is "
              "masked"};
    }
    return {fmt::format("inf - inf, in {}", result),
            "an infinity reached this product: keep it finite, or treat it apart"};
  }
  const ptx::Type type = story.element.type;
  const std::string from_c = operands.size() > 2 ? fmt::format("it starts from {}, and ", text(2)) : "";
  return {fmt::format("{} overflows {}, whose largest number is {}: {}its largest term is {} * {}", result,
                      ptx::name_of(type), value_text(type, FloatLayout(type).format.max_finite()), from_c,
                      text(0), text(1)),
          type == ptx::Type::F16 ? "accumulate in f32, or rescale the values" : "rescale the values"};
}

void note_unwritten_elements(const Birth& birth, Finding& finding) {
  const ProductStory& story = *birth.product;
  if (story.reach == Reach::Lane) {
    finding.message =
        fmt::format("a matrix product needs the whole warp, but lane {}, which holds {}, takes no part",
                    story.element.place.lane, name_of(story, story.element));
    finding.hint =
        "no thread may return early or branch around a matrix instruction: mask the loads and stores";
  } else if (birth.site.op == story.site.op) {
    finding.message = fmt::format("in a matrix product, {}", unwritten_text(story));
  } else {
    finding.related.insert(
        finding.related.begin(),
        {"product", fmt::format("in this matrix product, {}", unwritten_text(story)), place_of(story.site)});
  }
}

}  // namespace ptxemu
