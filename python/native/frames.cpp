#include "python/native/frames.h"

#include <algorithm>
#include <array>

#include "emulator/common/host_stack.h"

namespace ptxemu::python {
namespace {

constexpr size_t kMostFrames = 96;
constexpr size_t kNodesRemembered = 1 << 16;

constexpr auto kFrameworks = std::to_array<std::string_view>(
    {"torch", "triton", "cupy", "cupyx", "numba", "numba_cuda", "cuda", "numpy", "tinygrad", "_pytest",
     "pluggy", "xdist", "execnet", "ptxemu", "ptxemu_glue"});

bool is_users(const Object& frame, const std::string& file) {
  if (file.starts_with("<frozen") || file.starts_with("<eval_with_key")) return false;
  PyObject* module = PyDict_GetItemString(frame.attribute("f_globals").get(), "__name__");
  if (module == nullptr || !PyUnicode_Check(module)) return true;
  std::string package = Object::borrowed(module).text();
  // Such as the few lines that pip writes to start pytest.
  if (package == "__main__") return file.ends_with(".py") || file.find("/bin/") == std::string::npos;
  package.resize(std::min(package.find('.'), package.size()));
  const bool is_standard = file.find("/python3") != std::string::npos && !is_package_file(file) &&
                           PySequence_Contains(PySys_GetObject("stdlib_module_names"),
                                               Object(PyUnicode_DecodeFSDefault(package.c_str())).get()) == 1;
  return !is_standard && std::ranges::count(kFrameworks, package) == 0;
}

}  // namespace

Frames::Code& Frames::code_of(const Object& frame) {
  const Object object(
      reinterpret_cast<PyObject*>(PyFrame_GetCode(reinterpret_cast<PyFrameObject*>(frame.get()))));
  if (const auto known = codes_.find(object.get()); known != codes_.end()) return known->second;
  return codes_[object.get()] = {object, !is_users(frame, object.attribute("co_filename").text()),
                                 object.attribute("co_name").text() == "_engine_run_backward"};
}

const SourceFrame& Frames::place_of(const Object& frame, Code& code) {
  const uint64_t instruction = frame.attribute(instruction_).integer();
  if (const auto known = code.places.find(instruction); known != code.places.end()) return known->second;
  SourceFrame place{code.object.attribute("co_name").text(), code.object.attribute("co_filename").text(),
                    static_cast<uint32_t>(
                        std::max(0, PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.get()))))};
  if (PyObject_HasAttrString(code.object.get(), "co_positions") != 0) {  // from Python 3.11
    const Object positions(PySequence_List(code.object.attribute("co_positions")().get()));
    const Object column = positions[static_cast<Py_ssize_t>(instruction) / 2][2];
    if (!column.is_none()) place.column = column.integer() + 1;
  }
  return code.places[instruction] = std::move(place);
}

void Frames::follow_autograd(Object next_number, Object current_node) {
  next_number_ = std::move(next_number);
  current_node_ = std::move(current_node);
  nodes_.resize(kNodesRemembered);
}

bool Frames::add_forward(std::vector<uintptr_t>& stack) {
  const Object running = nodes_.empty() ? none() : current_node_();
  if (running.is_none()) return false;
  const uint64_t number = running.attribute("_sequence_nr")().integer();
  const Node& node = nodes_[number % kNodesRemembered];
  if (node.number == number) stack = node.stack;
  return !stack.empty();
}

void Frames::add_to(std::vector<uintptr_t>& stack) {
  std::vector<uintptr_t> own;
  auto* innermost = reinterpret_cast<PyObject*>(PyEval_GetFrame());
  for (Object frame = innermost != nullptr ? Object::borrowed(innermost) : none();
       !frame.is_none() && own.size() < kMostFrames; frame = frame.attribute(back_)) {
    Code& code = code_of(frame);
    if (code.runs_backward && own.empty() && add_forward(own)) break;
    if (!code.is_hidden) own.push_back(reinterpret_cast<uintptr_t>(&place_of(frame, code)) | kScriptFrame);
  }
  // Code that was made from a string, as xdist's and tinygrad's is, has no line to show.
  const auto is_from_string = [](uintptr_t place) { return script_frame_at(place)->file == "<string>"; };
  if (!std::ranges::all_of(own, is_from_string)) std::erase_if(own, is_from_string);
  if (own.empty()) add_forward(own);  // on one of autograd's threads
  stack.insert(stack.end(), own.begin(), own.end());

  // A node is made just before its operator runs, so the first call after it is that operator.
  if (nodes_.empty()) return;
  const uint64_t newest = next_number_().integer() - 1;
  if (Node& node = nodes_[newest % kNodesRemembered]; node.number != newest) node = {newest, std::move(own)};
}

}  // namespace ptxemu::python
