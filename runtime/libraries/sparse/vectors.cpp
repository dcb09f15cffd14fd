// cuSPARSE's routines for a sparse vector X and a dense one, Y.
#include "runtime/libraries/product.h"
#include "runtime/libraries/sparse/storage.h"

namespace ptxemu::libraries {
namespace {

struct VectorPair {
  VectorPair(Call& call, const void* vec_x, const void* vec_y)
      : x(*described<SparseMatrix>(call, "vecX", vec_x)), y(*described<DenseMatrix>(call, "vecY", vec_y)) {
    call.require(x.columns <= y.rows, "X has {} elements, and Y has {}", x.columns, y.rows);
    call.support(x.type == y.type, "vectors of different types");
  }

  ElementType scalar_type() const { return type_of(x.type).widened(); }
  Operand y_at(const Pattern& pattern) const { return y.operand("Y", "i", 'N', pattern.used(false)); }

  SparseMatrix x;
  DenseMatrix y;
};

void axpby(SparseCall& call, const void* alpha, const void* vec_x, const void* beta, const void* vec_y) {
  const VectorPair it(call, vec_x, vec_y);
  const Scalar scale = call.scalar("alpha", it.scalar_type(), alpha);
  const Scalar kept = call.scalar("beta", it.scalar_type(), beta);
  call.run([=](Step& step) {
    const Complex factor = step.value(scale);
    const Complex rest = step.value(kept);
    Pattern pattern = read_pattern(step, it.x, "X");
    pattern.width = it.y.rows;
    const View values = step.input(it.x.values_operand("X"))[0];
    const View y = step.update_unless_zero(it.y.operand("Y", "i"), kept, rest)[0];
    const double one = 1;
    step.compute([&](int64_t) {
      multiply(it.scalar_type(), factor, 'T', {pattern, values}, view_of(&one, 1, kD), rest, y);
    });
  });
}

void move_elements(SparseCall& call, bool gathers, const void* from, const void* to) {
  const VectorPair it(call, gathers ? to : from, gathers ? from : to);
  call.run([=](Step& step) {
    const Pattern pattern = read_pattern(step, it.x, "X");
    const View source = step.input(gathers ? it.y_at(pattern) : it.x.values_operand("X"))[0];
    const View target = step.output(gathers ? it.x.values_operand("X") : it.y_at(pattern))[0];
    step.compute([&](int64_t) {
      pattern.each([&](int64_t, int64_t index, int64_t place) {
        std::copy_n(source.at(gathers ? index : place), source.type.bytes(),
                    target.at(gathers ? place : index));
      });
    });
  });
}

void rotate(SparseCall& call, const void* c, const void* s, const void* vec_x, const void* vec_y) {
  const VectorPair it(call, vec_x, vec_y);
  const std::array scalars{call.scalar("c", it.scalar_type(), c), call.scalar("s", it.scalar_type(), s)};
  call.run([=](Step& step) {
    const Complex cosine = step.value(scalars[0]);
    const Complex sine = step.value(scalars[1]);
    const Pattern pattern = read_pattern(step, it.x, "X");
    const View xs = step.update(it.x.values_operand("X"))[0];
    const View ys = step.update(it.y_at(pattern))[0];
    step.compute([&](int64_t) {
      pattern.each([&](int64_t, int64_t index, int64_t place) {
        const Complex x = xs.get(place);
        const Complex y = ys.get(index);
        xs.set(cosine * x + sine * y, place);
        ys.set(cosine * y - sine * x, index);
      });
    });
  });
}

void dot_sparse(SparseCall& call, int op_x, const void* vec_x, const void* vec_y, void* result,
                cudaDataType compute, void* buffer) {
  const VectorPair it(call, vec_x, vec_y);
  const bool conjugates = call.letter({"opX", op_x}, type_of(it.x.type).is_complex() ? "NTC" : "N") == 'C';
  const Operand total = call.on_either_side(single("result", type_of(compute), result));
  call.run([=](Step& step) {
    const Pattern pattern = read_pattern(step, it.x, "X");
    const View xs = step.input(it.x.values_operand("X"))[0].conjugated(conjugates);
    const View ys = step.input(it.y_at(pattern))[0].block(0, 0, it.x.columns, 1);
    const View product = step.output(total)[0];
    step.scratch(sparse_buffer(buffer));
    step.compute([&](int64_t) { multiply(it.scalar_type(), 1, 'N', {pattern, xs}, ys, 0, product); });
  });
}

}  // namespace

SPARSE(cusparseAxpby, 5, axpby)
SPARSE(cusparseGather, 3, move_elements, true)
SPARSE(cusparseScatter, 3, move_elements, false)
SPARSE(cusparseRot, 5, rotate)
SPARSE(cusparseSpVV_bufferSize, 7, give_buffer_size)
SPARSE(cusparseSpVV, 7, dot_sparse)

}  // namespace ptxemu::libraries
