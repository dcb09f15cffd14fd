// Commands that move through time, or to another thread.
#include <algorithm>

#include "emulator/record/selection.h"
#include "support/options.h"
#include "tools/debug/complaint.h"
#include "tools/debug/session.h"

namespace ptxemu::debug {
namespace {

using Stride = Traveller::Stride;

uint64_t count_in(const std::string& text) {
  uint64_t count = 1;
  if (!text.empty() && !parse_number(text, 1, UINT64_MAX, count))
    throw Complaint("Expected a count, not '{}'.", text);
  return count;
}

template <auto kResume>
void resume(Session& session, const std::string& text) {
  std::optional<Hit> hit;
  for (uint64_t left = count_in(text); left != 0; --left) {
    hit = (session.traveller.*kResume)();
    if (!hit || !hit->remark.empty()) break;
  }
  session.announce(hit);
}

template <auto kStep, Stride kStride>
void step(Session& session, const std::string& text) {
  for (uint64_t left = count_in(text); left != 0; --left) {
    const std::optional<Hit> hit = (session.traveller.*kStep)(kStride);
    session.announce(hit, kStride == Stride::Instruction);
    if (hit->point != 0 || !hit->remark.empty() || interrupted) break;
  }
}

void finish(Session& session, const std::string& text) {
  for (uint64_t left = count_in(text); left != 0; --left) {
    const std::optional<Hit> hit = session.traveller.finish(session.level.value_or(0));
    session.announce(hit);
    if (const std::optional<Datum>& value = hit->returned) {
      session.say(value->address || value->bytes.size() == value->type->bytes
                      ? "Value returned is " + text_of(*value, *session.scope())
                      : fmt::format("Value returned has type {}. Its contents are not recorded.",
                                    spelling_of(*value->type)));
    }
    if (hit->point != 0 || !hit->remark.empty() || interrupted) break;
  }
}

void until(Session& session, const std::string& text) {
  std::optional<Spot> spot;
  if (!text.empty()) spot = Spot::parse(text, session.selected_activation().file, session.traveller.codes);
  session.announce(session.traveller.step_until(spot));
}

void run(Session& session, const std::string& text) {
  if (!text.empty()) throw Complaint("The program has run already, so it takes no other arguments.");
  session.traveller.restart();
  session.announce(session.traveller.resume());
}

void launch(Session& session, const std::string& text) {
  uint64_t number = 0;
  if (!text.empty() && !parse_number(text, 0, UINT64_MAX, number))
    throw Complaint("Expected a launch's number, not '{}'.", text);
  const std::vector<size_t>& launches = session.traveller.launches();
  const auto found = std::ranges::find_if(launches, [&](size_t index) {
    return text.empty() || session.capture.launches()[index].config.number == number;
  });
  if (found == launches.end())
    throw Complaint("The capture does not hold launch {}. Try `info launches`.", number);
  session.traveller.go_to_launch(*found);
  session.announce({});
}

uint64_t index_in(std::string text, const Dim3& size, std::string_view what) {
  std::erase_if(text, [](char c) { return c == '(' || c == ')' || c == ' '; });
  std::optional<Dim3> at;
  if (const Problem parsed = trace::parse(text, at); !parsed)
    throw Complaint("For a {}: {}.", what, parsed.error());
  const auto index = trace::index_of(*at, size);
  if (!index) throw Complaint("There is no {} {} among {}.", what, text_of(*at), text_of(size));
  return *index;
}

void focus(Session& session, const std::string& block, const std::string& thread) {
  const Moment& moment = session.traveller.moment();
  const LaunchConfig config = moment.launch.config;
  const uint64_t cta = block.empty() ? moment.position.block.cta : index_in(block, config.grid, "block");
  const uint32_t index = thread.empty() ? moment.warp.index() * kWarpSize + session.traveller.lane()
                                        : index_in(thread, config.block, "thread");
  if (!session.traveller.go_to_thread(cta, index))
    session.say("That thread never comes to this instruction, so this is where it goes next, or ends.");
  session.last_heading.clear();
  session.announce({});
}

void block(Session& session, const std::string& text) {
  const size_t word = text.find("thread");
  focus(session, text.substr(0, word),
        word == std::string::npos ? "" : text.substr(word + sizeof "thread" - 1));
}

constexpr auto kForwards = &Traveller::step;
constexpr auto kBackwards = &Traveller::step_backwards;

constexpr Command kMotionCommands[] = {
    {"run", "r", "", "go from the start until a point is hit", run},
    {"start", "", "", "stop at the first instruction of the first launch", launch},
    {"continue", "c", "[N]", "go on until a point is hit", resume<&Traveller::resume>, true},
    {"step", "s", "[N]", "go to the thread's next line", step<kForwards, Stride::Line>, true},
    {"next", "n", "[N]", "likewise, over calls", step<kForwards, Stride::LineOverCalls>, true},
    {"stepi", "si", "[N]", "go to the thread's next instruction", step<kForwards, Stride::Instruction>, true},
    {"finish", "", "", "go on until the function returns, and print its value", finish, true},
    {"until", "u", "[[FILE:]LINE|FUNCTION]", "go on until the thread is there, or past the loop", until,
     true},
    {"reverse-continue", "rc", "[N]", "go back until a point is hit", resume<&Traveller::resume_backwards>,
     true},
    {"reverse-step", "rs", "[N]", "go back to the start of a line", step<kBackwards, Stride::Line>, true},
    {"reverse-next", "rn", "[N]", "likewise, over calls", step<kBackwards, Stride::LineOverCalls>, true},
    {"reverse-stepi", "rsi", "[N]", "go back one instruction", step<kBackwards, Stride::Instruction>, true},
    {"reverse-finish", "", "", "go back to the call of the function", step<kBackwards, Stride::OutOfFunction>,
     true},
    {"launch", "", "N", "go to the start of a launch", launch},
    {"block", "", "[X,Y,Z] [thread X,Y,Z]", "go to the same instruction in another block", block},
    {"thread", "t", "[X,Y,Z]", "go to the same instruction in another thread",
     [](Session& session, const std::string& text) { focus(session, "", text); }},
};

}  // namespace

Commands motion_commands() { return kMotionCommands; }

}  // namespace ptxemu::debug
