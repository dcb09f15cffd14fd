// Instructions written from every row of the table of forms. Not all of them exist.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/forms/notation.h"

namespace ptxemu::ptx {

// One way to fill a row's slots: a word for each, or nothing.
using Choice = std::vector<std::string_view>;

struct Sample {
  std::string_view opcode;
  const Row* row;
  Choice choice;
  std::string spelling;
  bool exists = false;
};

// A statement for each sample, in the registers of `kernel_of`.
struct Samples {
  std::vector<Sample> samples;
  std::vector<std::string> statements;
};

// Of all opcodes but bra, brx and call, which need labels and functions.
Samples sample_all_forms();

}  // namespace ptxemu::ptx
