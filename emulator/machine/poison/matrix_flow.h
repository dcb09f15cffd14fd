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
  unsigned first_row = 0;                 // of the instruction's whole D, where the elements count from
  unsigned first_column = 0;
};

// What the places of a product's fragments stand for: a warp's registers, or cells of memory.
class ProductCells {
 public:
  virtual ~ProductCells() = default;

  // Null if the element is clean. It lacks the lane of its birth.
  virtual const Poison* poison_at(const matrix::Place& place, unsigned bits) const = 0;
  virtual Poison whole_poison_at(const matrix::Place& place) const = 0;  // of an element that has some
  virtual uint64_t source_at(const matrix::Place& place) const = 0;      // all of the word that it is in
  virtual uint64_t result_at(const matrix::Place& place) const = 0;
  virtual Value operand_at(const matrix::Place& place) const = 0;
  virtual void give(const matrix::Place& place, const Poison& poison) = 0;

  unsigned first_row = 0;  // see ProductStory
  unsigned first_column = 0;
};

void move_product_poison(Step& step, const matrix::Operation& product, ProductCells& cells);
void move_matrix_poison(Step& step);  // of an op that stays in registers

}  // namespace ptxemu
