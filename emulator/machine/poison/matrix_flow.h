// How poison moves through matrix instructions: element by element.
#pragma once

#include <vector>

#include "emulator/ir/matrix.h"
#include "emulator/machine/poison/poison.h"

namespace ptxemu {

class Step;

// What a birth knows of the product that bore it, or that first computed with it.
struct ProductStory {
  enum class Reach : uint8_t {
    Element,
    Rows,  // [first, last] are unwritten from end to end
    Columns,
    Lane,  // the element's lane took no part
  };

  Site site;
  matrix::Element element;  // the unwritten one, or the one of D that is NaN or infinite
  Reach reach = Reach::Element;
  unsigned first = 0;
  unsigned last = 0;
  std::vector<matrix::Element> operands;  // one for each of the birth's
};

void move_matrix_poison(Step& step);

}  // namespace ptxemu
