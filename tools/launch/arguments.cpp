#include "tools/launch/arguments.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cstring>
#include <filesystem>

#include "emulator/common/host_stack.h"
#include "emulator/common/scalar_parser.h"
#include "frontend/mangled_names.h"
#include "support/bits.h"
#include "support/bytes.h"
#include "support/command_error.h"
#include "support/files.h"
#include "support/options.h"
#include "support/text.h"

namespace ptxemu::launch {
namespace {

constexpr uint64_t kMostArgumentBytes = 32 << 10;

std::optional<std::string> after(std::string_view prefix, const std::string& word) {
  return word.starts_with(prefix) ? std::optional(word.substr(prefix.size())) : std::nullopt;
}

bool names_array(const std::string& word) {
  return word.ends_with(".npy") || word.starts_with("in:") || word.starts_with("out:") ||
         word.starts_with("inout:") || word.starts_with("zeros:");
}

CommandError bad_word(const std::string& word, std::string_view why) {
  return CommandError("'{}' {}", word, why);
}

std::string bytes_of(uint64_t number) { return std::string(object_bytes(number)); }

// At the commas that are not inside a shape.
std::vector<std::string> split(std::string_view list) {
  std::vector<std::string> items(1);
  bool in_shape = false;
  for (const char c : list) {
    in_shape = c == '[' || (in_shape && c != ']');
    c == ',' && !in_shape ? void(items.emplace_back()) : items.back().push_back(c);
  }
  return items;
}

// "f32[64,64]"
NpyArray make_array(const std::string& word, std::string_view text) {
  constexpr std::string_view kExpected = "needs a type and a shape, such as f32[64,64]";
  const size_t open = text.find('[');
  const auto type = scalar_type_named(text.substr(0, open));
  if (!type || open == std::string_view::npos || !text.ends_with(']')) throw bad_word(word, kExpected);
  std::vector<uint64_t> shape;
  for (const std::string& size : split(text.substr(open + 1, text.size() - open - 2))) {
    if (!parse_number(size, 0, UINT64_MAX, shape.emplace_back())) throw bad_word(word, kExpected);
  }
  auto array = make_npy(*type, std::move(shape));
  if (!array) throw bad_word(word, "is too large");
  return *std::move(array);
}

const ptx::Variable& parameter_of(const ptx::Function& kernel, size_t index) {
  return kernel.variables[kernel.parameters[index].index];
}

// None for a struct, or for a parameter that the kernel does not have.
ptx::Type declared_type(const ptx::Function& kernel, size_t index) {
  if (index >= kernel.parameters.size()) return ptx::Type::None;
  const ptx::Variable& parameter = parameter_of(kernel, index);
  return parameter.dimensions.empty()
             ? scalar_type_named(ptx::name_of(parameter.type)).value_or(ptx::Type::None)
             : ptx::Type::None;
}

// Bytes that come from no file and go to none are scratch memory, for any type.
ptx::Type element_type(const std::string& word, const NpyArray& array) {
  const bool is_scratch = word.ends_with(']') && array.item_bytes() == 1;
  return is_scratch ? ptx::Type::None : array.type();
}

// Whether numbers of one type keep their meaning when they are read as the other. Signs may differ.
bool may_pass_as(ptx::Type given, ptx::Type wanted) {
  if (given == wanted || given == ptx::Type::None || wanted == ptx::Type::None) return true;
  if (ptx::bits_of(given) != ptx::bits_of(wanted)) return false;
  // NumPy has no bf16 or fp8, so small floats are often kept as their bits.
  const bool takes_integers = !ptx::is_float(wanted) || ptx::bits_of(wanted) <= 16;
  return ptx::is_untyped(given) || ptx::is_untyped(wanted) || (!ptx::is_float(given) && takes_integers);
}

// Empty if the word fits the parameter.
std::string misfit(ptx::Type number, bool is_pointer, const ptx::SourceParameter& wanted) {
  if (is_pointer != wanted.is_pointer) {
    // An integer may be an address, and an address an integer.
    if (!ptx::is_float(is_pointer ? wanted.number : number)) return {};
    return fmt::format("is {}, and the kernel takes {}", is_pointer ? "an array" : "a number", wanted.text);
  }
  // A vector that is passed by value has several numbers, whose size is checked later.
  const bool sizes_agree = is_pointer || ptx::bits_of(number) == ptx::bits_of(wanted.number);
  if (!sizes_agree || may_pass_as(number, wanted.number)) return {};
  return fmt::format("{} {}, and the kernel takes {}", is_pointer ? "holds" : "is", ptx::name_of(number),
                     wanted.text);
}

}  // namespace

HostCallRef call_for(std::string word) {
  static uint64_t calls = 0;
  ++calls;
  return std::make_shared<HostCall>(HostCall{calls, std::move(word), {calls}, std::make_shared<HostStack>()});
}

std::string signature_of(const ptx::Function& kernel) {
  std::vector<std::string> parameters;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ptx::Variable& parameter = parameter_of(kernel, i);
    // Compilers' own names say nothing, at great length.
    const std::string name = parameter.name.starts_with(kernel.name + "_param_") ? "" : " " + parameter.name;
    const std::string size =
        parameter.dimensions.empty() ? "" : fmt::format("[{}]", fmt::join(parameter.dimensions, "]["));
    parameters.push_back(
        fmt::format(".{}{}{}{}", ptx::name_of(parameter.type), parameter.pointee ? " .ptr" : "", name, size));
  }
  const std::string demangled = demangle(kernel.name);
  return fmt::format(demangled == kernel.name ? fmt::runtime("{}({})") : fmt::runtime("{}, in PTX ({})"),
                     demangled, fmt::join(parameters, ", "));
}

Arguments::Array Arguments::parse_array(const std::string& word) {
  Array array{word};

  if (const auto shape = after("zeros:", word)) {
    array.contents = make_array(word, *shape);
  } else if (const auto output = after("out:", word)) {
    const size_t colon = output->find(':');
    array.contents = make_array(word, output->substr(0, colon));
    array.is_input = false;
    if (colon != std::string::npos) array.output = output->substr(colon + 1);
  } else if (const auto both = after("inout:", word)) {
    const size_t end = both->find(".npy:");
    array.contents = must(read_npy(end == std::string::npos ? *both : both->substr(0, end + 4)));
    array.output = end == std::string::npos ? *both : both->substr(end + 5);
  } else {
    array.contents = must(read_npy(after("in:", word).value_or(word)));
  }
  if (array.output.empty()) return array;

  must(check_npy_target(array.output));
  array.output = std::filesystem::weakly_canonical(array.output);
  if (std::ranges::count(arrays_, array.output, &Array::output) != 0)
    throw bad_word(word, "names a file that another output has");
  return array;
}

void Arguments::place(Array array) {
  const HostCallRef call = call_for(array.word);
  const std::string& data = array.contents.data;
  if (array.address == 0)
    array.address = raw(must(memory_.allocate({MemoryKind::Device, data.size(), call}))->start);
  if (array.is_input)
    memory_.copy({{array.address}, {reinterpret_cast<uint64_t>(data.data())}, {data.size()}, call});
  if (array.output.empty()) array.contents.data = std::string();
  arrays_.push_back(std::move(array));
}

Arguments::Value Arguments::parse_value(const std::string& word, ptx::Type declared) {
  if (word == "null") return {word, bytes_of(0), sizeof(uint64_t)};
  if (word.starts_with("struct:")) return parse_struct(word);
  if (const auto digits = after("bytes:", word)) {
    try {
      return {word, boost::algorithm::unhex(*digits)};
    } catch (const boost::algorithm::hex_decode_error&) {
      throw bad_word(word, "needs two hexadecimal digits for each byte");
    }
  }
  if (const auto path = after("raw:", word)) return {word, must(read_file(*path, kMostArgumentBytes))};
  if (names_array(word)) {
    place(parse_array(word));
    return {word, bytes_of(arrays_.back().address), sizeof(uint64_t),
            element_type(word, arrays_.back().contents), true};
  }

  const size_t colon = word.find(':');
  const bool is_bare = colon == std::string::npos;
  const ptx::Type type =
      is_bare ? declared : scalar_type_named(word.substr(0, colon)).value_or(ptx::Type::None);
  if (type == ptx::Type::None)
    throw bad_word(word, "needs a type, as in s32:7 or f32:2.5; see ptxemu launch --help");
  const auto bytes = parse_scalar(type, word.substr(colon + 1), is_bare || ptx::is_untyped(type));
  if (!bytes)
    throw bad_word(word, fmt::format("is not a value of type {}{}", ptx::name_of(type),
                                     is_bare ? "; name its type, as in f32:2.5" : ""));
  return {word, *bytes, bytes->size(), type};
}

// Laid out as C would.
Arguments::Value Arguments::parse_struct(const std::string& word) {
  Value whole{word};
  const auto pad_to = [&](size_t alignment) { whole.bytes.resize(align_up(whole.bytes.size(), alignment)); };
  for (const std::string& item : split(*after("struct:", word))) {
    if (item.starts_with("struct:"))
      throw bad_word(word, "has a struct inside it; list that one's fields instead");
    const Value field = parse_value(item, ptx::Type::None);
    pad_to(field.alignment);
    whole.bytes += field.bytes;
    whole.alignment = std::max(whole.alignment, field.alignment);
  }
  pad_to(whole.alignment);
  return whole;
}

// Numba passes two null pointers, the count and size of the items, the data, the shape and the strides.
void Arguments::add_numba_array(const std::string& word, std::vector<Value>& values) {
  Array array = parse_array(*after("numba:", word));
  const std::vector<uint64_t> shape = array.contents.shape;
  const uint64_t item_bytes = array.contents.item_bytes();
  const uint64_t items = array.contents.data.size() / item_bytes;
  place(std::move(array));

  std::vector<uint64_t> strides(shape.size(), item_bytes);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  for (const auto& numbers :
       {std::vector<uint64_t>{0, 0, items, item_bytes, arrays_.back().address}, shape, strides}) {
    for (const uint64_t number : numbers) values.push_back({word, bytes_of(number)});
  }
}

std::vector<std::byte> Arguments::pack(const Kernel& kernel, const std::vector<std::string>& words) {
  const ptx::Function& function = *kernel.function;
  const auto with_signature = [&](const CommandError& error) {
    return CommandError("{}; the kernel is {}", error.message, signature_of(function));
  };
  const std::vector<ptx::SourceParameter> wanted = ptx::source_parameters(function.name);
  std::vector<Value> values;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    // Without a signature, the PTX still tells a float from an integer.
    const ptx::Type declared = declared_type(function, values.size());
    ptx::SourceParameter parameter{fmt::format(".{}", ptx::name_of(declared)),
                                   ptx::is_float(declared) ? declared : ptx::Type::None};
    if (wanted.size() == words.size()) parameter = wanted[i];

    std::string problem;
    if (word.starts_with("numba:")) {
      add_numba_array(word, values);
      problem = misfit(element_type(word, arrays_.back().contents), true, parameter);
    } else if (values.size() >= kernel.parameters.size()) {
      values.push_back({word});
    } else {
      // Some compilers declare a float by its size alone.
      const bool is_float = !parameter.is_pointer && ptx::is_float(parameter.number) &&
                            ptx::is_untyped(declared) &&
                            ptx::bits_of(declared) == ptx::bits_of(parameter.number);
      try {
        values.push_back(parse_value(word, is_float ? parameter.number : declared));
      } catch (const CommandError& error) {
        throw names_array(word) ? error : with_signature(error);
      }
      problem = misfit(values.back().number, values.back().is_pointer, parameter);
    }
    if (!problem.empty()) throw with_signature(bad_word(word, problem));
  }
  if (values.size() != kernel.parameters.size()) {
    throw with_signature(
        CommandError("expected {}, not {}", count_of(kernel.parameters.size(), "argument"), values.size()));
  }

  std::vector<std::byte> packed(kernel.argument_bytes);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [offset, bytes] = kernel.parameters[i];
    const Value& value = values[i];
    if (value.bytes.size() != bytes) {
      throw with_signature(CommandError("argument {} takes {}, and '{}' has {}", i, count_of(bytes, "byte"),
                                        value.word, value.bytes.size()));
    }
    std::memcpy(packed.data() + offset, value.bytes.data(), bytes);
  }
  return packed;
}

void Arguments::bind(const LoadedModule& module, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos)
    throw bad_word(assignment, "should be NAME=ARRAY, such as table=in:table.npy");
  const std::string name = assignment.substr(0, equals);
  const auto& variables = module.source().variables;
  const auto named = std::ranges::find_if(
      variables, [&](const ptx::Variable& each) { return each.name == name || demangle(each.name) == name; });
  const AllocationRef variable = named != variables.end() ? module.variable(named->name) : nullptr;
  if (!variable)
    throw CommandError("{} has no global or constant variable named {}", module.source().name, name);

  Array array = parse_array(assignment.substr(equals + 1));
  if (array.contents.data.size() > variable->bytes) {
    throw bad_word(array.word,
                   fmt::format("has {}, and {} has {}", count_of(array.contents.data.size(), "byte"), name,
                               variable->bytes));
  }
  array.address = raw(variable->start);
  place(std::move(array));
}

void Arguments::save() {
  for (Array& array : arrays_) {
    if (array.output.empty()) continue;
    std::string& data = array.contents.data;
    memory_.copy(
        {{reinterpret_cast<uint64_t>(data.data())}, {array.address}, {data.size()}, call_for(array.word)});
    must(write_npy(array.output, array.contents));
  }
}

}  // namespace ptxemu::launch
