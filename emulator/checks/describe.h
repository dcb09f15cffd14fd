// Puts what the machine knows into a finding's words.
#pragma once

#include <string>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu {

Place place_of(const Site& site);
Place place_of_product(const Site& site);              // the multiplication that is fused into its op
Place place_of(const Site& site, const OpInfo& info);  // another op of the same call
Place place_of(const HostCallRef& call);

// A finding located at a lane's site, caused by that launch.
Finding finding_at(FindingKind kind, const Site& site, unsigned lane);
Finding finding_at(FindingKind kind, const HostCallRef& call);
Related launch_note(const Launch& launch, std::string message = {});
Related arrival_note(const Arrival& arrival, std::string_view what);
Related use_note(const PoisonUse& use, std::string_view what);  // "`what` is stored here, to ..."
void add_once(Finding& finding, Related note);                  // unless another is at its place
// Says where an object was allocated, if the program allocated it.
void note_allocation(const Object& object, Finding& finding);

// "the shared array 'tile' (512 bytes)", "argument 2's allocation (1440 bytes)". `launch` may be null.
std::string name_of(const Object& object, const Launch* launch);
std::string allocation_text(const Allocation& allocation);  // "a managed allocation of 64 bytes"
// "element 12 (byte 48) of" the object, "byte 49 of" it, or as the script would say: "x[3, 0] (float32,
// ...)".
// Elements have the type that the kernel's argument points to, if that is known.
std::string element_in(const Object& object, uint64_t address, unsigned element_bytes, const Launch* launch);
unsigned element_bytes_in(const Object& object, unsigned otherwise, const Launch* launch);
// The argument that the address of an access starts from.
const ArgumentCell* argument_behind(const Program& program, const OpInfo& access);
std::string thread_text(const Site& site, unsigned lane);  // "thread (3,0,0) of block (1,0,0)"

OperandValue operand_value(const Site& site, const Value& value, uint64_t bits);

// Nothing if it is harmless.
std::optional<Finding> explain(const BadSync& sync);
FindingKind kind_of(Misuse::Kind kind);

}  // namespace ptxemu
