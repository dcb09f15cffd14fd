// Passes the machine's events on to the library's listeners, in their terms.
#pragma once

#include "api/ptxemu/ptxemu.h"
#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu::api {

Location location_of(const Place& place);

class Relay final : public Observer {
 public:
  void add(Listener& listener) { listeners_.push_back(&listener); }

  void on_launch(const std::shared_ptr<const Launch>& launch) override { launch_ = launch; }
  bool follows(const Launch& /*launch*/) override { return !listeners_.empty(); }
  void on_instruction(const InstructionEvent& event) override;

 private:
  std::vector<Listener*> listeners_;
  std::shared_ptr<const Launch> launch_;
  std::vector<Operand> operands_;
};

}  // namespace ptxemu::api
