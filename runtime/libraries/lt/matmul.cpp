// cublasLtMatmul: D = scale(epilogue(alpha * A * B + beta * C)).
#include "runtime/libraries/lt/descriptors.h"
#include "runtime/libraries/lt/epilogue.h"

namespace ptxemu::libraries {
namespace {

constexpr int64_t kScaledBlock = 128;

// The factors that an fp8 matrix is to be multiplied by. Its rows are those of A, or the columns of B.
struct Scales {
  const void* pointer;
  int mode;

  Operand operand(const char* name, char label, int64_t rows, int64_t k) const {
    const auto blocks = [](int64_t count) { return (count + kScaledBlock - 1) / kScaledBlock; };
    const std::string labels{label, 'l'};
    switch (mode) {
      case CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F: return array(name, kS, pointer, label, rows);
      case CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F:
        return matrix(name, kS, pointer, labels, rows, blocks(k), NAMED(rows));
      case CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F:
        return matrix(name, kS, pointer, "lb", blocks(k), blocks(rows), {"a pitch", (blocks(k) + 3) / 4 * 4});
      default: return single(name, kS, pointer);
    }
  }

  // `matrix` has a column for each of those rows.
  void apply(const Packed& matrix, const View& factors) const {
    const View& all = matrix.view();
    for (int64_t row = 0; row < all.columns; ++row) {
      for (int64_t first = 0; first < all.rows; first += kScaledBlock) {
        const int64_t block = first / kScaledBlock;
        const Complex factor = mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F ? factors.get(row)
                               : mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F
                                   ? factors.get(row, block)
                                   : factors.get(block, row / kScaledBlock);
        scale_all(Packed(all.block(first, row, std::min(kScaledBlock, all.rows - first), 1), kS), factor);
      }
    }
  }
};

// A product as its descriptors have it, checked.
class Matmul {
 public:
  Matmul(LtCall& call, cublasLtMatmulDesc_t given, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
         cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d);

  void run(LtCall& call, const void* alpha, const void* a, const void* b, const void* beta, const void* c,
           void* d);

 private:
  struct Declared;

  void check_types(LtCall& call);
  void check_epilogue(LtCall& call);
  void check_scales(LtCall& call);
  const void* pointer(int attribute) { return desc_.get<const void*>(attribute); }
  ElementType type_or(int attribute, ElementType otherwise) {
    return desc_.get(attribute) < 0 ? otherwise : type_of(desc_.get<cudaDataType>(attribute));
  }
  Operand bias();
  Operand aux();
  void declare_extras(Step& step, Declared& it);
  void form_product(const Step& step, const Declared& it, int64_t z, const Packed& result) const;
  void finish(const Declared& it, int64_t z, const Packed& result) const;

  Descriptor<cublasLtMatmulDescOpaque_t> desc_;
  Layout a_, b_, c_, d_;
  char of_a_, of_b_;
  int64_t m_, n_, k_;
  Epilogue epilogue_;
  std::array<Scales, 2> scales_;
  ProductTypes types_;
};

// What one step has declared.
struct Matmul::Declared {
  Views a, b, c, d, bias, aux, alphas, betas, d_amax, aux_amax;
  std::array<Views, 2> scales;
  Complex alpha = 1, beta = 1, d_scale = 1, aux_scale = 1;
};

Matmul::Matmul(LtCall& call, cublasLtMatmulDesc_t given, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
               cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d)
    : desc_(Descriptor<cublasLtMatmulDescOpaque_t>::open(call, "computeDesc", given)),
      a_(call, "A", a),
      b_(call, "B", b),
      c_(call, "C", c != nullptr ? c : d),
      d_(call, "D", d),
      of_a_(call.letter({"TRANSA", desc_.get(CUBLASLT_MATMUL_DESC_TRANSA)}, "NTC")),
      of_b_(call.letter({"TRANSB", desc_.get(CUBLASLT_MATMUL_DESC_TRANSB)}, "NTC")),
      m_(d_.rows),
      n_(d_.columns),
      k_(a_.shape(of_a_).second),
      epilogue_{desc_.get<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE)},
      scales_{
          {{pointer(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER), desc_.get(CUBLASLT_MATMUL_DESC_A_SCALE_MODE)},
           {pointer(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER), desc_.get(CUBLASLT_MATMUL_DESC_B_SCALE_MODE)}}} {
  call.require(
      a_.shape(of_a_).first == m_ && b_.shape(of_b_) == std::pair(k_, n_) && c_.shape() == d_.shape(),
      "a {} x {} matrix times a {} x {} one is not added to {} x {} to give {} x {}", a_.shape(of_a_).first,
      k_, b_.shape(of_b_).first, b_.shape(of_b_).second, c_.rows, c_.columns, m_, n_);
  for (const Layout* each : {&a_, &b_, &c_})
    call.require(each->batch == d_.batch || each->batch == 1, "{} and D have batches of other sizes",
                 each->name);
  call.support(desc_.get(CUBLASLT_MATMUL_DESC_TRANSC) == CUBLAS_OP_N, "a transposed C");
  if (desc_.get(CUBLASLT_MATMUL_DESC_FILL_MODE) != CUBLAS_FILL_MODE_FULL) call.lack("for one triangle");
  check_types(call);
  check_epilogue(call);
  check_scales(call);
}

void Matmul::check_types(LtCall& call) {
  const auto compute = desc_.get<cublasComputeType_t>(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  std::optional<ProductTypes> types = product_types(compute, a_.type, d_.type, false);
  if (d_.type == kChar && product_types(compute, a_.type, kInt, false)) types = {kS, {kD}};
  if (a_.type.is_fp8()) {
    const ElementType e5m2{ptx::Type::E5m2};
    const int wide_ranges = (a_.type == e5m2 ? 1 : 0) + (b_.type == e5m2 ? 1 : 0);
    const bool fits_c =
        c_.type == d_.type ? c_.type == kS || c_.type.is_half() : c_.type.is_half() && d_.type.is_fp8();
    if (b_.type.is_fp8() && wide_ranges < 2 && fits_c && (d_.type != e5m2 || wide_ranges == 1))
      types = product_types(compute, kBrain, kS, false);
    call.support(of_a_ != 'N' && of_b_ == 'N', "fp8 unless A alone is transposed");
    for (const Layout* each : {&a_, &b_, &c_, &d_})
      call.support(each->ld * each->type.bytes() % 16 == 0, "fp8 with columns that are not 16 bytes apart");
  }
  if (!call.support(types.has_value(), "these types")) return;
  types_ = *types;
  call.require(a_.type.is_fp8() || (a_.type == b_.type && c_.type == d_.type),
               "A and B, and C and D, must have one type");
  call.require(types_.scale == type_of(desc_.get<cudaDataType>(CUBLASLT_MATMUL_DESC_SCALE_TYPE)),
               "the scale type does not go with the others");
}

void Matmul::check_epilogue(LtCall& call) {
  const bool has_bias = epilogue_.adds_bias() || epilogue_.writes_bias();
  call.support(epilogue_.bits <= CUBLASLT_EPILOGUE_DEFAULT || !d_.type.is_complex(),
               "an epilogue on complex numbers");
  call.support(!d_.by_rows || (!has_bias && !epilogue_.has_aux()), "this epilogue with D in rows");
  call.support((!epilogue_.sums_a() || of_a_ == 'N') && (!epilogue_.sums_b() || of_b_ != 'N'),
               "this gradient with these transpositions");
  call.require(a_.type.is_fp8() || bias().type() == (d_.type == kChar ? kS : d_.type),
               "the bias must have the type of D");
  call.require(bias().type().part != ptx::Type::None && aux().type().part != ptx::Type::None,
               "the bias or the auxiliary matrix has no known type");
  const auto ld = desc_.get<int64_t>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD);
  call.require(!epilogue_.has_aux() || (ld >= m_ && ld % (epilogue_.aux_is_mask() ? 128 : 8) == 0),
               "EPILOGUE_AUX_LD is {}", ld);
}

void Matmul::check_scales(LtCall& call) {
  const auto has = [&](int attribute) { return pointer(attribute) != nullptr; };
  call.require(a_.type.is_fp8() || (scales_[0].pointer == nullptr && scales_[1].pointer == nullptr &&
                                    !has(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER)),
               "only fp8 products have scales");
  call.require(d_.type.is_fp8() ||
                   (!has(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER) && !has(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER)),
               "only an fp8 D has a scale or a largest value");
  const auto [least, most] = std::minmax(scales_[0].mode, scales_[1].mode);
  const auto is_blackwells = [](int mode) {
    return mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 ||
           mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
  };
  call.support(!is_blackwells(least) && least != CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F,
               "these modes of scaling on this GPU");
  call.require(least == most || (least == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F && most == least + 1),
               "the modes of scaling do not go together");
}

Operand Matmul::bias() {
  const ElementType usual = a_.type.is_fp8()   ? (c_.type == kHalf ? kHalf : kBrain)
                            : d_.type == kChar ? kS
                                               : d_.type;
  const Batched place(pointer(CUBLASLT_MATMUL_DESC_BIAS_POINTER),
                      desc_.get<int64_t>(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE));
  return array("the bias", type_or(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, usual), place,
               epilogue_.sums_b() ? 'j' : 'i', epilogue_.sums_b() ? n_ : m_);
}

Operand Matmul::aux() {
  const int64_t per_element = epilogue_.aux_is_mask() ? 8 : 1;
  const Batched place(pointer(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER),
                      desc_.get<int64_t>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE) / per_element);
  return matrix(
      "the auxiliary matrix",
      epilogue_.aux_is_mask() ? kByte : type_or(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, d_.type), place,
      epilogue_.aux_is_mask() ? "mj" : "ij", (m_ + per_element - 1) / per_element, n_,
      {"ld", desc_.get<int64_t>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD) / per_element});
}

void Matmul::declare_extras(Step& step, Declared& it) {
  const auto factor = [&](const char* name, const void* on_device) {
    return step.value({name, kS, on_device, 1});
  };
  const auto largest = [&](const char* name, int attribute) {
    return pointer(attribute) != nullptr ? step.output(single(name, kS, pointer(attribute))) : Views{};
  };
  for (const int i : {0, 1}) {
    const char* name = i == 0 ? "the scale of A" : "the scale of B";
    if (scales_[i].mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F) {
      it.alpha *= factor(name, scales_[i].pointer);
    } else {
      it.scales[i] = step.input(scales_[i].operand(name, "ij"[i], i == 0 ? m_ : n_, k_));
    }
  }
  it.beta *= factor("the scale of C", pointer(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER));
  it.d_scale = factor("the scale of D", pointer(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER));
  it.aux_scale = factor("the auxiliary scale", pointer(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER));
  it.d_amax = largest("the largest of D", CUBLASLT_MATMUL_DESC_AMAX_D_POINTER);
  it.aux_amax = largest("the largest auxiliary", CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER);
  if (epilogue_.adds_bias()) it.bias = step.input(bias());
  if (epilogue_.writes_bias()) it.bias = step.output(bias());
  if (epilogue_.has_aux()) it.aux = epilogue_.reads_aux() ? step.input(aux()) : step.output(aux());
}

void Matmul::form_product(const Step& step, const Declared& it, int64_t z, const Packed& result) const {
  const ElementType type = types_.arithmetic.type;
  View a = a_.view(it.a[z], of_a_);
  View b = b_.view(it.b[z], of_b_);
  std::array<std::optional<Packed>, 2> scaled;
  if (it.scales[0].pointer() != nullptr && a.data != nullptr) {
    scales_[0].apply(scaled[0].emplace(a.transposed(), kS, Packed::kOwnCopy), it.scales[0][0]);
    scales_[1].apply(scaled[1].emplace(b, kS, Packed::kOwnCopy), it.scales[1][0]);
    a = scaled[0]->view().transposed();
    b = scaled[1]->view();
  }
  if (it.beta != 0.) assign(result.view(), c_.view(it.c[z]));
  if (it.betas.pointer() != nullptr) scale_lines(result, Packed(it.betas[z], type), true);
  if (it.alphas.pointer() == nullptr)
    return multiply(step, types_.arithmetic, it.alpha, a, b, it.beta, result.view());
  const Packed product(type, m_, n_);
  multiply(step, types_.arithmetic, it.alpha, a, b, 0, product.view());
  scale_lines(product, Packed(it.alphas[z], type), true);
  add(type, 1, product.view(), it.beta, result.view(), result.view());
}

void Matmul::finish(const Declared& it, int64_t z, const Packed& result) const {
  // The largest of a batch grows from one matrix to the next.
  const auto note_largest = [&](const Views& largest) {
    if (largest.pointer() != nullptr)
      largest[0].set(std::max(z != 0 ? largest[0].get().real() : 0, largest_magnitude(result)));
  };
  if (epilogue_.adds_bias()) add_to_columns(result, it.bias[z]);
  if (epilogue_.gelu() && epilogue_.has_aux()) {
    note_largest(it.aux_amax);
    add(result.view().type, it.aux_scale, result.view(), 0, {}, it.aux[z]);
  }
  if (epilogue_.bits > CUBLASLT_EPILOGUE_DEFAULT) activate(epilogue_, result, it.aux[z]);
  if (epilogue_.sums_result()) sum_rows(it.bias[z], result.view());
  if (epilogue_.sums_a()) sum_rows(it.bias[z], a_.view(it.a[z], of_a_));
  if (epilogue_.sums_b()) sum_rows(it.bias[z], b_.view(it.b[z], of_b_).transposed());
  note_largest(it.d_amax);
  if (it.d_scale != 1.) scale_all(result, it.d_scale);
  if (d_.type == kChar) assign(result.view(), Packed(result.view(), kS).view());  // It is scaled as a float.
  result.store();
}

void Matmul::run(LtCall& call, const void* alpha, const void* a, const void* b, const void* beta,
                 const void* c, void* d) {
  const int mode = desc_.get(CUBLASLT_MATMUL_DESC_POINTER_MODE);
  const bool has_alphas = mode >= CUBLASLT_POINTER_MODE_DEVICE_VECTOR;
  const bool has_betas = mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR;
  call.queue.scalars_are_on_device = mode == CUBLASLT_POINTER_MODE_DEVICE;
  call.require((bias().place.pointer != nullptr) == (epilogue_.adds_bias() || epilogue_.writes_bias()),
               "BIAS_POINTER must be set if the epilogue has a bias, and only then");
  if (epilogue_.has_aux()) call.given("EPILOGUE_AUX_POINTER", aux().place.pointer);
  if (!call.ok() || m_ == 0 || n_ == 0) return;
  const Scalar of_product =
      has_alphas ? Scalar{.name = "alpha", .value = 1} : call.scalar("alpha", types_.scale, alpha);
  const Scalar of_c = has_betas || mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO
                          ? Scalar{.name = "beta", .value = has_betas ? 1 : 0}
                          : call.scalar("beta", types_.scale, beta);
  call.run({d_.batch, d_.by_table}, [=, *this](Step& step) mutable {
    Declared it{.alpha = step.value(of_product), .beta = step.value(of_c)};
    const bool needs_factors = it.alpha != 0. || epilogue_.sums_a() || epilogue_.sums_b();
    it.a = step.input_unless_zero(a_.operand(a, "ik", of_a_), needs_factors ? 1 : 0);
    it.b = step.input_unless_zero(b_.operand(b, "kj", of_b_), needs_factors ? 1 : 0);
    if (it.beta != 0.) it.c = step.input(c_.operand(c, "ij"), has_betas ? "" : why_read(of_c, it.beta));
    if (has_alphas)
      it.alphas = step.input(
          array("alpha", types_.scale,
                {alpha, desc_.get<int64_t>(CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE)}, 'i', m_));
    if (has_betas) it.betas = step.input(array("beta", types_.scale, beta, 'i', m_));
    declare_extras(step, it);
    it.d = step.output(d_.operand(d, "ij"));
    step.compute([&](int64_t z) {
      const Packed result(d_.view(it.d[z]), types_.arithmetic.type, Packed::kAnyValues);
      form_product(step, it, z, result);
      finish(it, z, result);
    });
  });
}

void matmul(LtCall& call, cublasLtMatmulDesc_t desc, const void* alpha, const void* a,
            cublasLtMatrixLayout_t of_a, const void* b, cublasLtMatrixLayout_t of_b, const void* beta,
            const void* c, cublasLtMatrixLayout_t of_c, void* d, cublasLtMatrixLayout_t of_d,
            const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t stream) {
  call.queue.stream = stream;
  Matmul(call, desc, of_a, of_b, of_c, of_d).run(call, alpha, a, b, beta, c, d);
}

void check_matmul(LtCall& call, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                  cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, const void* /*algorithm*/,
                  cublasLtMatmulHeuristicResult_t* result) {
  call.warns = false;
  const Matmul checked(call, desc, a, b, c, d);
  call.give(result, cublasLtMatmulHeuristicResult_t{.wavesCount = 1});
  if (call.ok()) Descriptor<cublasLtMatmulAlgo_t>().save(&result->algo);
}

void get_heuristic(LtCall& call, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a,
                   cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                   cublasLtMatmulPreference_t preference, int wanted,
                   cublasLtMatmulHeuristicResult_t* results, int* count) {
  call.give(count, 0);
  call.at_least({"requestedAlgoCount", wanted}, 1);
  check_matmul(call, desc, a, b, c, d, preference, results);
  call.give(count, 1);
}

void transform(LtCall& call, cublasLtMatrixTransformDesc_t given, const void* alpha, const void* a,
               cublasLtMatrixLayout_t layout_a, const void* beta, const void* b,
               cublasLtMatrixLayout_t layout_b, void* c, cublasLtMatrixLayout_t layout_c,
               cudaStream_t stream) {
  auto desc = Descriptor<cublasLtMatrixTransformDescOpaque_t>::open(call, "transformDesc", given);
  const ElementType scale = type_of(desc.get<cudaDataType>(CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE));
  const char of_a = layout_a != nullptr
                        ? call.letter({"TRANSA", desc.get(CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA)}, "NTC")
                        : 'N';
  const char of_b = layout_b != nullptr
                        ? call.letter({"TRANSB", desc.get(CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB)}, "NTC")
                        : 'N';
  const Layout first(call, "A", layout_a != nullptr ? layout_a : layout_c);
  const Layout second(call, "B", layout_b != nullptr ? layout_b : layout_c);
  const Layout sum(call, "C", layout_c);
  call.require(first.shape(of_a) == sum.shape() && second.shape(of_b) == sum.shape(),
               "the matrices have other shapes");
  call.support(scale.part != ptx::Type::None &&
                   (layout_a == nullptr || layout_b == nullptr || first.type == second.type),
               "these types");
  const int mode = desc.get(CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE);
  if (mode > CUBLASLT_POINTER_MODE_DEVICE) call.lack("with vectors of scales");
  call.queue = {stream, mode == CUBLASLT_POINTER_MODE_DEVICE};
  const Scalar for_a = a != nullptr ? call.scalar("alpha", scale, alpha) : Scalar{};
  const Scalar for_b = b != nullptr ? call.scalar("beta", scale, beta) : Scalar{};
  call.run({sum.batch, sum.by_table}, [=](Step& step) {
    const Complex times_a = step.value(for_a);
    const Complex times_b = step.value(for_b);
    const Views as = step.input_unless_zero(first.operand(a, "ij", of_a), times_a);
    const Views bs = step.input_unless_zero(second.operand(b, "ij", of_b), times_b);
    const Views cs = step.output(sum.operand(c, "ij"));
    step.compute([&](int64_t z) {
      add(scale.widened(), times_a, first.view(as[z], of_a), times_b, second.view(bs[z], of_b),
          sum.view(cs[z]));
    });
  });
}

}  // namespace

STAND_IN_WITH(LtCall, cublasLtMatmul, 16, matmul)
STAND_IN_WITH(LtCall, cublasLtMatmulAlgoCheck, 8, check_matmul)
STAND_IN_WITH(LtCall, cublasLtMatmulAlgoGetHeuristic, 10, get_heuristic)
STAND_IN_WITH(LtCall, cublasLtMatrixTransform, 11, transform)

}  // namespace ptxemu::libraries
