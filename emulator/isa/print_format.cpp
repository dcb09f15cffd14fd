#include "emulator/isa/print_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>
#include <utility>

#include "support/bits.h"

namespace ptxemu::isa {
namespace {

constexpr int kWidestField = 1 << 16;
constexpr int kMostArguments = 32;
constexpr std::string_view kNull = "(null)";

struct Conversion {
  std::string_view text;
  bool takes_precision = false;  // from an argument
  std::string_view size;
  char letter = '\0';

  bool is_one_of(std::string_view letters) const { return letters.find(letter) != std::string_view::npos; }
};

// The device finds the arguments with a parser of its own, which knows less than the host's. These are the
// forms that an H200 got wrong. Gives what to write instead, or nothing if the form is sound.
std::string_view advice_on(const Conversion& it) {
  if (it.takes_precision) return "write the precision in the format; only a width may be a *";
  if (it.letter == '%')
    return it.text.find(' ') != std::string_view::npos ? "write %% for a percent sign" : "";
  if (it.size == "hh") return "cast the argument to int, and drop the hh";
  if (it.is_one_of("CS") || (it.is_one_of("cs") && it.size.starts_with('l')))
    return "print narrow characters";
  if (it.is_one_of("aAeEfFgG") && (it.size == "ll" || it.size == "L")) return "a double needs no size";
  if (!it.size.empty() && it.size != "h" && it.size != "l" && it.size != "ll")
    return "cast the argument to long long or unsigned long long, and write ll for the size";
  if (it.is_one_of("$'IbBmnv"))
    return "a GPU knows the flags #0-+ and space, the sizes h, l and ll, and the conversions "
           "cdiouxXpaAeEfFgGs";
  return {};
}

// A device sends the format and its arguments to the host, whose C library does the work. So does this,
// one conversion at a time, with a specification that it has put together itself.
class Printer {
 public:
  Printer(std::string_view format, const PrintArguments& arguments, std::string& output)
      : rest_(format), arguments_(arguments), output_(output) {}

  Printed run() {
    while (!rest_.empty()) {
      const size_t plain = std::min(rest_.find('%'), rest_.size());
      output_ += rest_.substr(0, plain);
      rest_.remove_prefix(plain);
      if (!rest_.empty()) convert();
    }
    return std::move(printed_);
  }

 private:
  std::string_view take_any_of(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(char character) {
    if (!rest_.starts_with(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  uint64_t next_argument(uint32_t bytes) {
    offset_ = align_up(offset_, bytes) + bytes;
    ++used_;
    return arguments_.number(offset_ - bytes, bytes);
  }

  int take_number() {
    int number = 0;
    if (take('*')) {
      number = static_cast<int32_t>(next_argument(4));
    } else {
      const std::string_view digits = take_any_of("0123456789");
      std::from_chars(digits.begin(), digits.end(), number);
    }
    return std::clamp(number, -kWidestField, kWidestField);
  }

  template <class T>
  void append(const std::string& specification, int width, int precision, T value) {
    const int length = std::snprintf(nullptr, 0, specification.c_str(), width, precision, value);
    if (length <= 0) return;
    output_.resize(output_.size() + length);
    std::snprintf(&output_[output_.size() - length], length + 1, specification.c_str(), width, precision,
                  value);
  }

  void judge(const Conversion& it) {
    const int used = std::exchange(used_, 0);
    const std::string_view advice = advice_on(it);
    const bool is_too_many = advice.empty() && printed_.arguments + used > kMostArguments;
    if (advice.empty()) printed_.arguments = std::min(printed_.arguments + used, kMostArguments);
    if (printed_.problem) return;
    if (is_too_many) {
      printed_.problem = {
          fmt::format("printf has over {} arguments: a GPU prints garbage for the rest", kMostArguments),
          "split it into several calls"};
    } else if (!advice.empty()) {
      printed_.problem = {
          fmt::format("a GPU's printf does not know `{}`: it prints garbage or the format itself, and "
                      "gives later conversions the wrong arguments",
                      it.text),
          std::string(advice)};
    }
  }

  void convert() {
    const std::string_view whole = rest_;
    Conversion it;
    take('%');
    const std::string start = fmt::format("%{}*.*", take_any_of("#0- +"));
    const int width = take_number();
    it.takes_precision = rest_.starts_with(".*");
    const int precision = take('.') ? take_number() : -1;
    it.size = take_any_of("hlzjtqLZ");
    it.letter = rest_.empty() ? '\0' : rest_.front();
    take(it.letter);
    it.text = whole.substr(0, whole.size() - rest_.size());

    if (it.is_one_of("diouxX")) {
      const unsigned bits = it.size.empty() ? 32 : it.size == "h" ? 16 : it.size == "hh" ? 8 : 64;
      const uint64_t value = next_argument(bits == 64 ? 8 : 4) & low_bits(bits);
      append(start + "ll" + it.letter, width, precision,
             static_cast<long long>(it.is_one_of("di") ? sign_extend(value, bits) : value));
    } else if (it.is_one_of("aAeEfFgG")) {
      append(start + it.letter, width, precision, std::bit_cast<double>(next_argument(8)));
    } else if (it.letter == 'c') {
      append(start + it.letter, width, -1, static_cast<int>(next_argument(4)));
    } else if (it.letter == 'p') {
      append(start + it.letter, width, -1, reinterpret_cast<void*>(next_argument(8)));
    } else if (it.letter == 's') {
      const uint64_t address = next_argument(8);
      const auto limit = static_cast<size_t>(precision);
      const std::string text =
          address != 0 ? arguments_.text(address, limit) : std::string(limit < kNull.size() ? "" : kNull);
      append(start + it.letter, width, -1, text.c_str());
    } else {
      output_ += it.letter == '%' ? "%" : it.text;
    }
    judge(it);
  }

  std::string_view rest_;
  const PrintArguments& arguments_;
  std::string& output_;
  uint64_t offset_ = 0;
  int used_ = 0;  // arguments, by the conversion at hand
  Printed printed_;
};

}  // namespace

Printed print_formatted(std::string_view format, const PrintArguments& arguments, std::string& output) {
  return Printer(format, arguments, output).run();
}

}  // namespace ptxemu::isa
