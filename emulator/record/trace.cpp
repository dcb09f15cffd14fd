#include "emulator/record/trace.h"

#include <algorithm>

#include "emulator/record/wire.h"

namespace ptxemu::trace {

Result<Trace> Trace::open(const std::string& path) {
  auto file = ChunkReader::open(path);
  if (!file) return file.error();
  Trace trace(*std::move(file));
  for (const Chunk& chunk : trace.file_.chunks()) {
    if (chunk.kind == ChunkKind::Definitions) {
      if (const auto read = trace.read_definitions(chunk); !read) return read.error();
    } else if (chunk.kind == ChunkKind::Steps) {
      if (chunk.first_step != trace.steps()) return trace.file_.damage(chunk, "steps are missing");
      trace.step_chunks_.push_back(chunk);
    }
  }
  return trace;
}

uint64_t Trace::steps() const {
  return step_chunks_.empty() ? 0 : step_chunks_.back().first_step + step_chunks_.back().steps;
}

const Frame* Trace::own_frame(Id stack) const {
  const auto& [frames, own] = stacks[stack];
  return frames.empty() ? nullptr : &frames[own];
}

bool Trace::has_user_line(Id stack) const {
  const Frame* frame = own_frame(stack);
  return frame != nullptr && frame->line != 0 && !files[frame->file].library;
}

Result<void> Trace::read_definitions(const Chunk& chunk) {
  std::string contents;
  if (auto read = file_.read(chunk, contents); !read) return read;
  for (RecordReader records(contents); !records.empty();) {
    Definition definition;
    records.get(definition);
    if (records.failed() || !std::visit([&](auto& each) { return add(std::move(each)); }, definition)) {
      return file_.damage(chunk, "a definition makes no sense");
    }
  }
  return {};
}

bool Trace::add(Run definition) {
  run = std::move(definition);
  return true;
}

bool Trace::add(Name name) {
  names.push_back(std::move(name));
  return true;
}

bool Trace::add(File source) {
  files.push_back(std::move(source));
  return true;
}

bool Trace::add(Stack stack) {
  const auto& [frames, own] = stacks.emplace_back(std::move(stack));
  return (frames.empty() || own < frames.size()) && std::ranges::all_of(frames, [&](const Frame& frame) {
           return frame.function < names.size() && frame.file < files.size();
         });
}

bool Trace::add(Kernel kernel) { return kernels.emplace_back(std::move(kernel)).name < names.size(); }

bool Trace::add(Program program) {
  const Program& added = programs.emplace_back(std::move(program));
  return added.module < files.size() &&
         std::ranges::all_of(added.functions,
                             [&](const Function& each) { return each.name < names.size(); }) &&
         std::ranges::all_of(added.ops, [&](const Op& op) { return is_sound(op, added); });
}

bool Trace::is_sound(const Op& op, const Program& program) const {
  const auto fits = [](const Operand& operand) { return operand.bits >= 1 && operand.bits <= 64; };
  return op.function < program.functions.size() && op.instruction.stack < stacks.size() &&
         (!op.fused_with || op.fused_with->stack < stacks.size()) && (!op.access || !op.sources.empty()) &&
         (!op.answer || !op.results.empty()) && std::ranges::all_of(op.sources, fits) &&
         std::ranges::all_of(op.results, fits);
}

bool Trace::is_sound(const Event& event) const {
  if (event.stack >= stacks.size()) return false;
  const auto* launch = std::get_if<Launch>(&event.what);
  if (launch == nullptr) return true;
  return launch->kernel < kernels.size() && (!launch->program || *launch->program < programs.size());
}

}  // namespace ptxemu::trace
