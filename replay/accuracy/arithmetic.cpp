// Float instructions whose result comes of their own lane's sources.
#include "replay/accuracy/blame.h"

namespace ptxemu::accuracy {
namespace {

// What an integer loses on its way into a double is not followed.
void read_integer(const Step& step, const Row& result, Operand& operand) {
  operand.precision = precision_of(ptx::Type::F64);
  const uint64_t sign =
      ptx::is_signed(step.info.source_type) ? 1ULL << (ptx::bits_of(step.info.source_type) - 1) : 0;
  fill(operand.value, [&](unsigned lane) {
    const auto integer = static_cast<int64_t>((step.event.sources[0][lane] ^ sign) - sign);
    return sign == 0 && integer < 0 ? result[lane] : static_cast<double>(integer);
  });
}

}  // namespace

bool follow_arithmetic(const Step& step) {
  const OpInfo& info = step.info;
  const size_t arity = arity_of(info.opcode);
  if (arity == 0 || info.results.size() != 1) return false;
  const bool converts = info.is(Opcode::Cvt);
  const ptx::Type type = converts ? info.type : info.results.front().type;
  const Precision* const precision = precision_of(type);
  const Precision* const given = converts ? precision_of(info.source_type) : precision;
  if (precision == nullptr || (given == nullptr && ptx::is_float(info.source_type))) return false;
  if (step.frame.code->rounds_on_purpose(info)) return step.give_nothing(), true;

  const unsigned elements = std::max(1U, bytes_of(type) / precision->bytes);
  // cvt packs scalars with the first on top. Random bits for its rounding may follow them.
  const bool packs = converts && ptx::element_of(info.source_type) == info.source_type;
  if (packs ? info.sources.size() < elements : info.sources.size() != arity) return false;

  RegisterShadow shadows;
  std::array<Operand, kMostOperands> operands;
  Row result;
  Slopes slopes;
  for (unsigned element = 0; element < elements; ++element) {
    const unsigned top = (element + 1) * precision->bytes - 1;
    decode(*precision, step.event.results.front(), top, result);
    for (size_t i = 0; i < arity; ++i) {
      if (given == nullptr) {
        read_integer(step, result, operands[i]);
      } else {
        step.read(packs ? elements - 1 - element : i, *given, (packs ? 1 : element + 1) * given->bytes - 1,
                  operands[i]);
      }
    }
    find_slopes(info, {operands.data(), arity}, *precision, result, step.lanes, slopes);
    shadows.set(top, blame(step, info, {operands.data(), arity}, slopes, *precision, result));
  }
  step.give(0, shadows);
  return true;
}

}  // namespace ptxemu::accuracy
