// A form is a line or two of PTX, with the kinds of its operands. A probe runs it once in each thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ptxemu::probe {

constexpr uint32_t kCases = 2048;
constexpr uint32_t kBlock = 128;
constexpr uint32_t kScratchBytes = 16;  // for each thread

// The code reads %a0, %a1... and writes %d0, %d1.... It may also use %i (the case), %g and %s (the
// addresses of its own global and shared scratch), and the spare registers %p, %h, %t and %w, 0 to 3.
//
// A kind is "pred", "b16", "b32", "b64", a float such as "f32" or "bf16x2", "count" (0 to 71) or "lane".
// A float's may end in "~" for values of moderate size only, "?" for those with some zeros and a rare
// boundary value, "_" for the smallest and "^" for the largest.
//
// For matrices there are also "bits" (32 random ones) and sparsity metadata: "meta1:2", "meta2:4", and
// "meta-any", whose indices come in either order. An input "tile:KIND" fills 16 KiB of shared memory, whose
// address is in %tile and, as the start of a matrix descriptor, in %matrix.
struct Form {
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  std::string code;
};

// One line of a file in recorded/: the digest, output kinds, input kinds and code, with tabs between.
struct Recorded {
  uint64_t digest = 0;
  Form form;
};

Form make_form(const std::string& outputs, const std::string& inputs, const std::string& code);
std::vector<Recorded> read_recorded(const std::string& path);  // empty if it is missing or malformed
std::string to_line(const Recorded& recorded);

// The kernel "probe" takes pointers to its inputs, outputs and scratch. Each operand of each case has a
// 64-bit word of its own.
std::string kernel_text(const Form& form);

// kCases cases. The first 1,024 cross the boundary values of the first two operands; the rest are random.
std::vector<uint64_t> make_inputs(const std::vector<std::string>& kinds);
uint64_t digest_of(const std::vector<uint64_t>& outputs);

}  // namespace ptxemu::probe
