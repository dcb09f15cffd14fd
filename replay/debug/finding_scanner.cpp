#include "replay/debug/finding_scanner.h"

#include <algorithm>

#include "emulator/checks/describe.h"
#include "emulator/common/address_map.h"
#include "emulator/common/host_stack.h"
#include "support/command_error.h"

namespace ptxemu::debug {
namespace {

void resolve(Place& place) {
  if (place.call && place.call->stack && place.stack.empty()) place.stack = place.call->stack->frames;
}

}  // namespace

bool CaughtFinding::is_in(const Launch& running, const BlockId& block) const {
  return finding.thread->child == block.child && finding.thread->block == running.config.grid.at(block.cta);
}

// A finding names a thread and an instruction. Its operands or its address tell which turn of a loop it was.
std::optional<unsigned> CaughtFinding::lane_at(const Moment& moment) const {
  const OpInfo& info = moment.info();
  const uint32_t line = finding.location.ptx->line;
  const bool is_there =
      info.instruction->line == line || (info.fused_with != nullptr && info.fused_with->line == line);
  if (!is_there || moment.position.after || (info.glue && !info.memory) ||
      !is_in(moment.launch, moment.position.block))
    return std::nullopt;
  for (const unsigned lane : moment.step().lanes& moment.warp.guard_passes(info)) {
    if (moment.thread(lane) != finding.thread->thread) continue;
    if (info.memory && !addresses.empty() &&
        std::ranges::count(addresses, generic_address(info, moment.source(0, lane))) == 0)
      break;
    const Site site{std::shared_ptr<const Launch>(std::shared_ptr<void>(), &moment.launch), moment.step().op};
    for (size_t i = 0; i < info.sources.size(); ++i) {
      const OperandValue now = operand_value(site, info.sources[i], moment.source(i, lane));
      const auto told = std::ranges::find(finding.operands, now.name, &OperandValue::name);
      if (told != finding.operands.end() && told->bits != now.bits) return std::nullopt;
    }
    return lane;
  }
  return std::nullopt;
}

FindingScanner::FindingScanner(const capture::Capture& capture, const KindSet& kinds)
    : capture_(capture), kinds_(kinds), replayer_(capture, must(capture::options_of(capture)), {this}) {
  replayer_.enable_checks(kinds, *this);
}

std::vector<const CaughtFinding*> FindingScanner::of(size_t launch) {
  for (; next_ <= launch; ++next_) {
    const capture::CapturedLaunch& captured = capture_.launches()[next_];
    if (!captured.module || !captured.ended) continue;
    must(replayer_.run(captured));
    if (&captured == &capture_.launches().back()) must(replayer_.finish());
  }
  std::vector<const CaughtFinding*> catches;
  for (const CaughtFinding& each : found_) {
    if (each.launch == launch) catches.push_back(&each);
  }
  return catches;
}

void FindingScanner::on_incidents(std::span<const AnyIncident* const> incidents) {
  accesses_.clear();
  const auto note = [&](const Site& site, unsigned lane, uint64_t address) {
    accesses_.push_back({site.op->info->instruction->line, site.launch->config.child, site.block(),
                         site.thread(lane), address});
  };
  for (const AnyIncident* incident : incidents) {
    if (const auto* access = std::get_if<BadAccess>(incident))
      note(access->site, access->lane, access->address);
    const auto* use = std::get_if<PoisonUse>(incident);
    const Birth* birth = use != nullptr ? use->poison.birth.get() : nullptr;
    if (birth != nullptr && birth->site.op->info->memory && !birth->operands.empty()) {
      note(birth->site, use->poison.lane,
           generic_address(*birth->site.op->info, birth->operands.front().bits[use->poison.lane]));
    }
  }
}

void FindingScanner::add(Finding finding) {
  if (!kinds_.has(finding.kind)) return;
  resolve(finding.location);
  for (Related& note : finding.related) resolve(note.place);
  CaughtFinding& added = found_.emplace_back(CaughtFinding{std::move(finding), next_});
  if (!added.is_in(capture_.launches()[next_].config)) return;
  for (const Access& access : accesses_) {
    const ThreadName& thread = *added.finding.thread;
    if (access.line == added.finding.location.ptx->line && access.child == thread.child &&
        access.block == thread.block && access.thread == thread.thread) {
      added.addresses.push_back(access.address);
    }
  }
}

}  // namespace ptxemu::debug
