// Writes instructions from every row of the table, and asks ptxas whether they exist.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "frontend/forms/mnemonic.h"
#include "tests/frontend/form_samples.h"
#include "tests/frontend/harness.h"

namespace ptxemu::ptx {
namespace {

// Rows are looser than ptxas where that is harmless, so not every sample has to exist. But a row or a word
// that is in no sample that does is a mistake.
TEST(Table, PtxasKnowsEveryRowAndWord) {
  Samples all = sample_all_forms();
  for (const Sample& sample : all.samples) {
    const Mnemonic mnemonic = decode_mnemonic(sample.spelling);
    EXPECT_NE(std::ranges::find(mnemonic.rows, sample.row), mnemonic.rows.end()) << sample.spelling;
  }
  const Workbench workbench;
  for (const char* target : {"sm_60", "sm_90a", "sm_100a", "sm_103a", "sm_120a"}) {
    const std::set<size_t> refused = workbench.refused(all.statements, target);
    for (size_t i = 0; i < all.samples.size(); ++i) all.samples[i].exists |= !refused.contains(i);
  }

  std::map<std::string, bool> known;
  std::vector<std::string> valid;
  for (size_t i = 0; i < all.samples.size(); ++i) {
    const Sample& sample = all.samples[i];
    const Form& form = *sample.row->form;
    const std::string name(sample.opcode);
    known[name + " in " + std::string(form.syntax) + " " + std::string(form.operands)] |= sample.exists;
    for (const std::string_view word : sample.choice) {
      if (!word.empty()) known[name + " with ." + std::string(word)] |= sample.exists;
    }
    if (sample.exists) valid.push_back(all.statements[i]);
  }
  for (const auto& [what, exists] : known) EXPECT_TRUE(exists) << what;
  EXPECT_EQ(problems_of(*parse_or_throw(kernel_of(valid))), "");
}

}  // namespace
}  // namespace ptxemu::ptx
