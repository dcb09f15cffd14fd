#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Support/MemoryBuffer.h>

#if __has_include(<llvm/DebugInfo/DWARF/LowLevel/DWARFExpression.h>)
#include <llvm/DebugInfo/DWARF/LowLevel/DWARFExpression.h>
#else
#include <llvm/DebugInfo/DWARF/DWARFExpression.h>
#endif

#include "report/symbolizer/plugin.h"

namespace {

using llvm::DWARFFormValue;

// 0 if the operation has no such operand.
uint64_t operand_of(const llvm::DWARFExpression::Operation& step, unsigned index) {
  constexpr uint8_t kUnused = 0xFF;  // with which LLVM 14 pads its list to two
  const auto& encodings = step.getDescription().Op;
  return index < std::size(encodings) && encodings[index] != kUnused ? step.getRawOperand(index) : 0;
}

void tell_location(const llvm::DWARFDie& die, llvm::dwarf::Attribute attribute,
                   ptxemu::DwarfVisitor& visitor) {
  auto locations = die.getLocations(attribute);
  if (!locations) return llvm::consumeError(locations.takeError());
  const uint8_t address_bytes = die.getDwarfUnit()->getAddressByteSize();
  for (const llvm::DWARFLocationExpression& location : *locations) {
    visitor.on_location(location.Range ? location.Range->LowPC : 0,
                        location.Range ? location.Range->HighPC : UINT64_MAX);
    const llvm::DWARFExpression expression(llvm::DataExtractor(location.Expr, true, address_bytes),
                                           address_bytes);
    for (const auto& step : expression) {
      if (step.isError()) return visitor.on_operation("?", 0, 0);
      visitor.on_operation(llvm::dwarf::OperationEncodingString(step.getCode()), operand_of(step, 0),
                           operand_of(step, 1));
    }
  }
}

void tell(const llvm::DWARFDie& die, uint32_t depth, ptxemu::DwarfVisitor& visitor) {
  visitor.on_entry(depth, die.getOffset(), llvm::dwarf::TagString(die.getTag()));
  for (const llvm::DWARFAttribute& attribute : die.attributes()) {
    const llvm::StringRef name = llvm::dwarf::AttributeString(attribute.Attr);
    const DWARFFormValue& value = attribute.Value;
    const bool is_expression =
        value.isFormClass(DWARFFormValue::FC_Block) || value.isFormClass(DWARFFormValue::FC_Exprloc);
    if (attribute.Attr == llvm::dwarf::DW_AT_location ||
        (attribute.Attr == llvm::dwarf::DW_AT_data_member_location && is_expression)) {
      tell_location(die, attribute.Attr, visitor);
    } else if (value.isFormClass(DWARFFormValue::FC_String)) {
      visitor.on_text(name, llvm::dwarf::toStringRef(value));
    } else if (value.isFormClass(DWARFFormValue::FC_Reference)) {
      if (const llvm::DWARFDie target = die.getAttributeValueAsReferencedDie(value))
        visitor.on_number(name, target.getOffset());
    } else if (!is_expression) {
      visitor.on_number(name, value.getRawUValue());
    }
  }
}

}  // namespace

void ptxemu_read_dwarf(const ptxemu::DwarfSection* sections, size_t count, ptxemu::DwarfVisitor* visitor) {
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> buffers;
  for (size_t i = 0; i < count; ++i) {
    buffers[llvm::StringRef(sections[i].name).ltrim('.')] =
        llvm::MemoryBuffer::getMemBufferCopy(sections[i].bytes);
  }
  const auto ignore = [](llvm::Error error) { llvm::consumeError(std::move(error)); };
  const auto context = llvm::DWARFContext::create(buffers, sizeof(uint64_t), true, ignore, ignore);
  for (const auto& unit : context->compile_units()) {
    uint32_t depth = 0;
    for (const llvm::DWARFDebugInfoEntry& entry : unit->dies()) {
      const llvm::DWARFDie die(unit.get(), &entry);
      if (die.isNULL()) {
        depth -= depth != 0 ? 1 : 0;
        continue;
      }
      tell(die, depth, *visitor);
      if (die.hasChildren()) ++depth;
    }
  }
}
