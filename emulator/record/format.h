// The trace file, version 1. docs/traces.md tells the same in prose.
//
//   file    = kMagic, version (u32), chunk..., trailer
//   chunk   = ChunkHeader, then zstd frames that each carry a checksum
//   trailer = where the Index chunk starts (u64), kMagic
//
// Fixed-size numbers are little-endian. A chunk refers only to what earlier chunks hold, so a file that
// lacks its end can be read by hopping from header to header.
//
// Nothing here may be renumbered, reordered or removed. Without a new version, a release may add kinds of
// chunk and of record, and fields at the end of a record: readers skip those, and default those that are
// missing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "emulator/common/basics.h"
#include "emulator/common/library_operation.h"
#include "emulator/ir/matrix.h"
#include "emulator/ir/opcode.h"
#include "frontend/instruction.h"

namespace ptxemu::trace {

constexpr std::string_view kMagic = "\x89PTXTRC\n";
constexpr uint32_t kVersion = 1;
constexpr uint64_t kFileHeaderBytes = kMagic.size() + sizeof kVersion;
constexpr uint64_t kTrailerBytes = sizeof(uint64_t) + kMagic.size();

// ---- Chunks ----

enum class ChunkKind : uint32_t {
  Definitions = 1,  // Definition records
  Timeline = 2,     // Event records
  Steps = 3,        // control bytes, then lane bytes
  Index = 4,        // an Ending (u8), then a copy of every earlier chunk's header
};

enum class Ending : uint8_t {
  CutShort = 0,  // never stored: there is no index
  Complete = 1,
  Limit = 2,  // the run went on after the trace had reached its size
};

struct ChunkHeader {
  ChunkKind kind{};
  uint32_t stored_bytes = 0;
  uint32_t bytes = 0;  // once decompressed
  uint32_t steps = 0;  // this and the next four are 0 in chunks of other kinds
  uint64_t first_step = 0;
  uint64_t least_cta = 0;
  uint64_t greatest_cta = 0;
  uint32_t control_bytes = 0;
  uint32_t crc = 0;  // CRC-32 of the fields above

  bool operator==(const ChunkHeader&) const = default;
};
static_assert(sizeof(ChunkHeader) == 48);

constexpr uint32_t kMostChunkBytes = 1U << 30;

// ---- Steps ----
//
// A step is one op, run by one warp. Steps count from 0 through the whole trace. The control bytes are
// varints, and each chunk starts afresh:
//
//   kWarpCode, program, CTA, warp, call depth     who runs the steps that follow
//   kLanesCode, active lanes, executed lanes      with which lanes
//   kLanesCode, 0, MoveKind, count, move...       what the next step moves; a move is its lane, how far its
//                                                 `to` and `from` are from the last move's, and its bytes
//   kFirstOpCode + op, value...                   a step
//
// A step that executes in any lane has a value for each source that is not a constant, then for each result,
// then for each extra.

constexpr uint64_t kWarpCode = 0;
constexpr uint64_t kLanesCode = 1;
constexpr uint64_t kFirstOpCode = 2;

// A value starts with its form. It gives the kth executed lane these bits, cut to Operand::bits.
enum class ValueForm : uint8_t {
  Uniform = 0,  // base:                   base
  Affine = 1,   // base, signed stride:    base + k * stride
  Bits = 2,     // bits:                   bit k
  Listed = 3,  // width, base:            base + the kth signed number of `width` bytes in the next lane bytes
  Repeated = 4,  // width, base, distance:  likewise, from `distance` bytes before the next lane bytes
  Spread = 5,  // shift, count, a value of another form for `count` lanes: what that gives lane (k >> shift) %
               // count
};

// How a step reaches memory other than by its op's Access. Addresses are generic, and 0 stands for none.
enum class MoveKind : uint8_t {
  None = 0,
  Touch = 1,  // a lane's results are computed from the bytes at `from`; those at `to`, from its sources
  Pass = 2,   // a call or a return copies local bytes, in each of its lanes
  // An asynchronous copy lands: a step of its own, of the op and the warp that issued it, with no values.
  Copy = 3,
  Reduce = 4,  // likewise, but it combines the bytes with those that were there
  // Likewise, of a product into tensor memory. First come the elements of each row of A, as moves with only a
  // source, each row ended by a move of no bytes. Then D, column by column in runs of 16 rows, each with
  // itself as its source if it is added to. Then the columns of B, as the rows of A. Scales are among the
  // elements.
  Product = 5,
};

// In a launch with clusters, these bits of a shared address name a CTA by its rank, unless the op says
// .shared.
constexpr unsigned kRankShift = 24;

// ---- Records ----
//
// A number, bool or enum is a LEB128 varint, zigzag-coded if signed. Text is its length and its bytes; a PTX
// type or state space is its name. A list or an optional is a count and the items. A Dim3 is three numbers.
// A struct is its length in bytes, then its fields(). A variant is its index, then the struct.

// Each kind of definition is numbered from 0, in the order of the file.
using Id = uint32_t;

struct Window {
  ptx::Space space{};
  uint64_t base = 0;  // where the space lies among generic addresses
  uint64_t bytes = 0;

  static auto fields(auto& it) { return std::tie(it.space, it.base, it.bytes); }
};

struct Run {
  std::string release;  // of ptxemu
  std::string options;
  std::vector<std::string> command;
  std::vector<Window> windows;  // every other generic address is global
  std::string gpu = "h100";     // as --gpu names it

  static auto fields(auto& it) { return std::tie(it.release, it.options, it.command, it.windows, it.gpu); }
};

// A function's mangled name.
struct Name {
  std::string text;

  static auto fields(auto& it) { return std::tie(it.text); }
};

// A source file, or a PTX module.
struct File {
  std::string path;
  bool library = false;  // not the user's own
  std::string text;      // empty for a library's file, or one that could not be read

  static auto fields(auto& it) { return std::tie(it.path, it.library, it.text); }
};

struct Frame {
  Id function = 0;  // a Name
  Id file = 0;
  uint32_t line = 0;  // 0 without line information
  uint32_t column = 0;

  static auto fields(auto& it) { return std::tie(it.function, it.file, it.line, it.column); }
};

struct Stack {
  std::vector<Frame> frames;  // innermost first
  uint32_t own = 0;           // the frame to show: the user's innermost, if there is one

  static auto fields(auto& it) { return std::tie(it.frames, it.own); }
};

struct Variable {
  std::string name;
  ptx::Type type{};
  uint32_t address = 0;  // in the arguments, or in the shared space
  uint32_t bytes = 0;

  static auto fields(auto& it) { return std::tie(it.name, it.type, it.address, it.bytes); }
};

struct Kernel {
  Id name = 0;
  std::vector<Variable> parameters;
  std::vector<Variable> shared;  // the last is the dynamic part, whose size each launch gives

  static auto fields(auto& it) { return std::tie(it.name, it.parameters, it.shared); }
};

enum class Home : uint8_t {
  Register = 0,  // `number` tells the registers of one function apart
  Constant = 1,  // `number` holds the bits, which steps do not repeat
  Special = 2,   // %tid and its kin
  Argument = 3,  // `number` is an offset in the kernel's arguments
};

// One scalar: vectors and addresses are taken apart.
struct Operand {
  std::string name;  // empty if the PTX does not spell it
  ptx::Type type{};
  uint32_t bits = 0;  // 1 to 64
  Home home{};
  uint64_t number = 0;

  static auto fields(auto& it) { return std::tie(it.name, it.type, it.bits, it.home, it.number); }
};

// The op reaches `bytes` at its first source plus `offset`, cut to `address_bits`.
struct Access {
  ptx::Space space{};
  int64_t offset = 0;
  uint32_t bytes = 0;
  uint32_t address_bits = 64;

  static auto fields(auto& it) { return std::tie(it.space, it.offset, it.bytes, it.address_bits); }
};

struct Span {
  uint32_t offset = 0;  // among a frame's parameters
  uint32_t bytes = 0;

  static auto fields(auto& it) { return std::tie(it.offset, it.bytes); }
};

// A call copies the caller's `parameters` to the callee's, and a return copies the `results` back.
struct Signature {
  std::vector<Span> results;
  std::vector<Span> parameters;

  static auto fields(auto& it) { return std::tie(it.results, it.parameters); }
};

struct Function {
  Id name = 0;
  Signature signature;

  static auto fields(auto& it) { return std::tie(it.name, it.signature); }
};

struct Instruction {
  std::string text;   // as it ran: a fused add reads as an fma
  uint32_t line = 0;  // in the module
  Id stack = 0;

  static auto fields(auto& it) { return std::tie(it.text, it.line, it.stack); }
};

// The math library returns a domain error as a constant. A NaN or infinity that the op yields is one such.
struct Answer {
  ptx::Type type{};                // a result of 32 bits is the high word of an f64
  uint32_t sources = 0;            // of a selection: a bit for each that is such a constant
  std::vector<Operand> arguments;  // the registers that hold what was asked

  static auto fields(auto& it) { return std::tie(it.type, it.sources, it.arguments); }
};

// Where an element of a matrix starts among an op's sources, or among its results.
struct Place {
  uint32_t operand = 0;
  uint32_t lane = 0;
  uint32_t bit = 0;

  bool operator==(const Place&) const = default;
  static auto fields(auto& it) { return std::tie(it.operand, it.lane, it.bit); }
};

// A matrix that is spread over a warp.
struct Fragment {
  ptx::Type type{};
  uint32_t bits = 0;  // of an element
  std::vector<Place> rows;
  std::vector<Place> columns;

  static auto fields(auto& it) { return std::tie(it.type, it.bits, it.rows, it.columns); }
};

// D = A * B + C, with a term for each column of A. Without B and C, D is A in another layout.
struct Matrices {
  static constexpr unsigned kChoices = 4;

  Fragment d;
  Fragment a;
  std::optional<Fragment> b;
  std::optional<Fragment> c;
  std::optional<uint32_t> use_c;     // the source that says whether C takes part
  std::optional<Fragment> metadata;  // of a sparse A: a choice for each element
  // The row of B that an element of A is multiplied with, by its row, column and choice. Empty if that is its
  // column.
  std::vector<uint32_t> rows_of_b;
  std::optional<Fragment> a_scales;
  std::optional<Fragment> b_scales;

  static auto fields(auto& it) {
    return std::tie(it.d, it.a, it.b, it.c, it.use_c, it.metadata, it.rows_of_b, it.a_scales, it.b_scales);
  }
};

constexpr std::string_view kDataflowNames[] = {"none",       "copy", "bytewise", "select", "compute",
                                               "cross-lane", "load", "store",    "atomic", "control"};

// Its form is not stored: a reader decodes it.
struct Op : OpForm {
  uint32_t function = 0;  // in Program::functions
  Instruction instruction;
  std::string opcode_name;
  std::string dataflow_name;  // one of kDataflowNames, which are in the order of Dataflow

  bool glue = false;  // added by the emulator to serve the instruction
  bool exits = false;
  std::vector<Operand> sources;
  std::vector<Operand> results;
  std::optional<Operand> guard;
  bool guard_negated = false;
  std::optional<Access> access;
  std::optional<Instruction> fused_with;  // the multiplication that ptxas folds into this op
  std::optional<Signature> call;          // the caller's side
  std::optional<Answer> answer;
  // Of an atomic: each element in memory before, and after. Of a shuffle: the lane that it read.
  std::vector<Operand> extras;
  std::optional<Matrices> matrices;

  // Not stored either.
  std::string mnemonic;  // "add.ftz.f32"
  std::optional<matrix::Operation> matrix;

  static auto fields(auto& it) {
    return std::tie(it.function, it.instruction, it.opcode_name, it.dataflow_name, it.glue, it.exits,
                    it.sources, it.results, it.guard, it.guard_negated, it.access, it.fused_with, it.call,
                    it.answer, it.extras, it.matrices);
  }
};

// A kernel and all that it can call, as it ran.
struct Program {
  Id module = 0;                    // a File
  std::vector<Function> functions;  // the kernel first
  std::vector<Op> ops;

  static auto fields(auto& it) { return std::tie(it.module, it.functions, it.ops); }
};

// In both variants, the first alternative stands for a record that this release does not know.
using Definition = std::variant<std::monostate, Run, Name, File, Stack, Kernel, Program>;

// ---- The timeline: what the host had the device do, in the order that it happened ----

struct Allocate {
  // "device", "managed", "pinned", "registered", "variable", "constant", "piece" (of a pool), "array" or
  // "internal"
  std::string memory;
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string name;  // of a variable
  uint64_t pitch = 0;
  uint64_t row_bytes = 0;

  static auto fields(auto& it) {
    return std::tie(it.memory, it.address, it.bytes, it.name, it.pitch, it.row_bytes);
  }
};

struct Free {
  std::string memory;
  uint64_t address = 0;
  uint64_t bytes = 0;

  static auto fields(auto& it) { return std::tie(it.memory, it.address, it.bytes); }
};

struct Endpoint {
  std::string memory;  // as in Allocate, or "host"
  uint64_t address = 0;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;

  static auto fields(auto& it) { return std::tie(it.memory, it.address, it.row_pitch, it.slice_pitch); }
};

struct Extent {
  uint64_t row_bytes = 0;
  uint64_t rows = 1;
  uint64_t slices = 1;

  static auto fields(auto& it) { return std::tie(it.row_bytes, it.rows, it.slices); }
};

struct Copy {
  Endpoint to;
  Endpoint from;
  Extent extent;

  static auto fields(auto& it) { return std::tie(it.to, it.from, it.extent); }
};

struct Set {
  Endpoint to;
  Extent extent;
  uint32_t value = 0;
  uint32_t value_bytes = 1;

  static auto fields(auto& it) { return std::tie(it.to, it.extent, it.value, it.value_bytes); }
};

struct Launch {
  uint64_t number = 0;
  Id kernel = 0;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  std::string arguments;           // their bytes
  std::optional<Id> program;       // none if the launch was not traced
  std::optional<Dim3> only_block;  // if just one was traced
  std::optional<Dim3> cluster;
  uint64_t child = 0;  // counts from 1 the launches that kernels made, which keep the number of the host's
  // A launch that waits for another stream ends for the time being, and goes on as a further part.
  uint64_t part = 0;
  uint64_t argument_buffer = 0;  // of a child: the address at which its parent stored the arguments, if known
  std::vector<NamedArgument> names;

  using Identity = std::tuple<uint64_t, uint64_t, uint64_t>;
  Identity id() const { return {number, child, part}; }

  static auto fields(auto& it) {
    return std::tie(it.number, it.kernel, it.grid, it.block, it.dynamic_shared_bytes, it.arguments,
                    it.program, it.only_block, it.cluster, it.child, it.part, it.argument_buffer, it.names);
  }
};

// The steps since the last Launch are that launch's.
struct LaunchEnd {
  uint64_t number = 0;
  std::string fault;  // empty, or why it stopped: "illegal-address"

  static auto fields(auto& it) { return std::tie(it.number, it.fault); }
};

struct Event {
  uint64_t step = 0;      // how many steps the launches that had ended by now made
  uint64_t sequence = 0;  // counts the process's calls from 1; 0 if no call did this
  std::string api;        // "cudaMemcpy"
  Id stack = 0;
  std::variant<std::monostate, Allocate, Free, Copy, Set, Launch, LaunchEnd, LibraryOperation> what;
  std::optional<uint64_t> parent;  // of a launch, copy or memset that a kernel asked for: that grid's `child`

  static auto fields(auto& it) {
    return std::tie(it.step, it.sequence, it.api, it.stack, it.what, it.parent);
  }
};

}  // namespace ptxemu::trace
