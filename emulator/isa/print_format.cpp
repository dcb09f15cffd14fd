#include "emulator/isa/print_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>

#include "support/bits.h"

namespace ptxemu::isa {
namespace {

constexpr int kWidestField = 1 << 16;

// A device sends the format and its arguments to the host, whose C library does the work. So does this,
// one conversion at a time, with a specification that it has put together itself.
class Printer {
 public:
  Printer(std::string_view format, const PrintArguments& arguments, std::string& output)
      : rest_(format), arguments_(arguments), output_(output) {}

  int run() {
    while (!rest_.empty()) {
      const size_t plain = std::min(rest_.find('%'), rest_.size());
      output_ += rest_.substr(0, plain);
      rest_.remove_prefix(plain);
      if (!rest_.empty()) convert();
    }
    return used_;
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

  void convert() {
    const std::string_view whole = rest_;
    take('%');
    const std::string start = fmt::format("%{}*.*", take_any_of("#0- +"));
    const int width = take_number();
    const int precision = take('.') ? take_number() : -1;
    const std::string_view size = take_any_of("hlzjt");
    const char conversion = rest_.empty() ? '\0' : rest_.front();
    take(conversion);
    const auto is_one_of = [&](std::string_view set) {
      return set.find(conversion) != std::string_view::npos;
    };

    if (is_one_of("diouxX")) {
      const unsigned bits = size.empty() ? 32 : size == "h" ? 16 : size == "hh" ? 8 : 64;
      const uint64_t value = next_argument(bits == 64 ? 8 : 4) & low_bits(bits);
      append(start + "ll" + conversion, width, precision,
             static_cast<long long>(is_one_of("di") ? sign_extend(value, bits) : value));
    } else if (is_one_of("aAeEfFgG")) {
      append(start + conversion, width, precision, std::bit_cast<double>(next_argument(8)));
    } else if (conversion == 'c') {
      append(start + conversion, width, -1, static_cast<int>(next_argument(4)));
    } else if (conversion == 'p') {
      append(start + conversion, width, -1, reinterpret_cast<void*>(next_argument(8)));
    } else if (conversion == 's') {
      const uint64_t address = next_argument(8);
      const std::string text =
          address == 0 ? "(null)" : arguments_.text(address, static_cast<size_t>(precision));
      append(start + conversion, width, -1, text.c_str());
    } else {
      output_ += conversion == '%' ? "%" : whole.substr(0, whole.size() - rest_.size());
    }
  }

  std::string_view rest_;
  const PrintArguments& arguments_;
  std::string& output_;
  uint64_t offset_ = 0;
  int used_ = 0;
};

}  // namespace

int print_formatted(std::string_view format, const PrintArguments& arguments, std::string& output) {
  return Printer(format, arguments, output).run();
}

}  // namespace ptxemu::isa
