#include "emulator/jit/translate/local_memory.h"

#include <algorithm>

namespace ptxemu::jit {
namespace {

bool stores_whole_values(const OpInfo& info) {
  const MemoryOperand& memory = *info.memory;
  const std::span values = std::span(info.sources).subspan(1);
  return values.size() * memory.element_bytes == memory.bytes &&
         std::ranges::all_of(values, [&](const Value& value) {
           return value.width == (memory.element_bytes == 8 ? Width::Double : Width::Word);
         });
}

}  // namespace

Term frame_address(TraceletWriter& out, const Op& op) {
  const unsigned bits = 32 * cells_of(op.info->results.front().width);
  const uint64_t offset = (out.frames.innermost_start() + op.mode) & low_bits(bits);
  const Ref start = out.ir.resize(out.field({Element::I32}, offsetof(Context, frame_start)), bits, false);
  return {{.from_frame = true, .frame_offset = offset}, out.ir.binary("add", start, offset)};
}

Results load_local(TraceletWriter& out, const OpInfo& info) {
  const Term address = out.read(info.sources[0]);
  const unsigned size = info.memory->element_bytes;
  Results results;
  if (const std::optional<uint64_t> offset = out.frames.offset_of(info, address.shape)) {
    for (const Value& result : info.results) {
      const std::optional<Term> term =
          out.frames.load(*offset + results.size() * size, size, out.lanes(info));
      if (!term) return {};
      results.push_back(
          ptx::is_signed(result.type) && size < 4 ? out.math.extend_in_cell(*term, 8 * size, true) : *term);
    }
  } else if (const auto row = info.guard ? std::nullopt : out.frames.row_of(info, address)) {
    out.bailouts.add(out.ir.binary("xor", row->inside, 1));
    while (results.size() < info.results.size())
      results.push_back(Algebra::of(out.frames.load(*row, results.size() * size, size, out.active())));
  }
  return results;
}

bool hold_local_store(TraceletWriter& out, const OpInfo& info) {
  std::optional<uint64_t> offset = out.frames.offset_of(info, out.read(info.sources[0]).shape);
  if (!offset || info.guard || !stores_whole_values(info)) return false;
  for (const Value& source : std::span(info.sources).subspan(1)) {
    out.frames.store(*offset, info.memory->element_bytes, out.read_suspect(source));
    *offset += info.memory->element_bytes;
  }
  return true;
}

bool write_local_store(TraceletWriter& out, const OpInfo& info) {
  const auto row = info.guard || !stores_whole_values(info)
                       ? std::nullopt
                       : out.frames.row_of(info, out.read(info.sources[0]));
  if (!row) return false;
  std::vector<Ref> values;
  for (const Value& source : std::span(info.sources).subspan(1))
    values.push_back(out.math.value(out.read(source)));
  out.bailouts.add(out.ir.binary("xor", row->inside, 1));
  out.end_before(info.index());
  for (size_t i = 0; i < values.size(); ++i)
    out.frames.store(*row, i * info.memory->element_bytes, values[i], out.active());
  return true;
}

}  // namespace ptxemu::jit
