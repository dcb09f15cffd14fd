// PTX ISA, "Syntax".
#include "frontend/parse/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <limits>

#include "frontend/text.h"
#include "numerics/float_environment.h"

namespace ptxemu::ptx {
namespace {

using TokenKind = Token::Kind;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr auto kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (char c = ' '; c <= '~'; ++c) {
    table[c] = is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || c == '$';
  }
  return table;
}();

bool is_name_character(char c) { return kNameCharacters[static_cast<uint8_t>(c)]; }

uint64_t read_digits(const Token& token, std::string_view digits, int base) {
  uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, base);
  if (error == std::errc::result_out_of_range) fail_on_name(token, "does not fit in 64 bits");
  if (error != std::errc{} || stop != end) fail_on_name(token, "is not a number");
  return value;
}

}  // namespace

void fail(const Token& at, std::string message) { throw SyntaxError{at.line, at.column, std::move(message)}; }

void fail_on_name(const Token& name, std::string_view complaint) {
  fail(name, fmt::format("'{}' {}", excerpt(name.text), complaint));
}

Lexer::Lexer(std::string_view text) : text_(text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  advance();
}

Token Lexer::peek_second() const {
  Lexer ahead = *this;
  ahead.advance();
  return ahead.token_;
}

std::string_view Lexer::rest_of_line(const Token& token) const {
  const std::string_view rest = text_.substr(token.text.data() - text_.data());
  return rest.substr(0, rest.find('\n'));
}

Token Lexer::take() {
  const Token token = token_;
  advance();
  return token;
}

void Lexer::expect(char mark) {
  if (!accept(mark)) fail_expecting(fmt::format("'{}'", mark));
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

Token Lexer::expect(TokenKind kind, std::string_view description) {
  if (!at(kind)) fail_expecting(description);
  return take();
}

uint32_t Lexer::expect_u32(std::string_view description) {
  const Token number = expect(TokenKind::Integer, description);
  if (number.value > std::numeric_limits<uint32_t>::max()) fail_on_name(number, "does not fit in 32 bits");
  return number.value;
}

std::string Lexer::expect_string(std::string_view description) {
  std::string_view rest = expect(TokenKind::String, description).text;
  rest = rest.substr(1, rest.size() - 2);
  std::string text;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] != '\\' || i + 1 == rest.size()) {
      text += rest[i];
      continue;
    }
    // Compilers write the bytes of a name that is not ASCII in octal.
    const char* digits = rest.data() + i + 1;
    unsigned code = 0;
    const char* stop =
        std::from_chars(digits, digits + std::min<size_t>(3, rest.size() - i - 1), code, 8).ptr;
    constexpr std::string_view kLetters = "\\bfnrt";
    constexpr std::string_view kMeanings = "\\\b\f\n\r\t";
    if (stop != digits) {
      text += static_cast<char>(code);
      i += stop - digits;
    } else if (const size_t letter = kLetters.find(*digits); letter != std::string_view::npos) {
      text += kMeanings[letter];
      ++i;
    } else {
      text += '\\';
    }
  }
  return text;
}

void Lexer::fail_expecting(std::string_view description) const {
  const std::string found =
      at(TokenKind::End) ? "the end of the file" : fmt::format("'{}'", excerpt(token_.text));
  fail(token_, fmt::format("expected {}, found {}", description, found));
}

size_t Lexer::skip_name(size_t offset) const {
  while (is_name_character(char_at(offset))) ++offset;
  return offset;
}

size_t Lexer::skip_digits(size_t offset) const {
  while (is_digit(char_at(offset))) ++offset;
  return offset;
}

// Digits, then a fraction and an exponent if they are there.
size_t Lexer::skip_decimal(size_t offset) const {
  offset = skip_digits(offset);
  if (char_at(offset) == '.') offset = skip_digits(offset + 1);
  if (lower(char_at(offset)) != 'e') return offset;
  const size_t exponent = offset + (char_at(offset + 1) == '+' || char_at(offset + 1) == '-' ? 2 : 1);
  return is_digit(char_at(exponent)) ? skip_digits(exponent) : offset;
}

void Lexer::start_token() {
  token_.line = line_;
  token_.column = offset_ - line_start_ + 1;
}

void Lexer::finish_token(TokenKind kind, size_t end) {
  token_.kind = kind;
  token_.text = {text_.data() + offset_, end - offset_};
  offset_ = end;
}

void Lexer::advance() {
  skip_blanks();
  start_token();
  const char first = char_at(offset_);
  if (is_digit(first)) {
    scan_number();
  } else if (is_name_character(first) || (first == '%' && is_name_character(char_at(offset_ + 1)))) {
    finish_token(TokenKind::Name, skip_name(offset_ + 1));
  } else if (first == '.' && is_name_character(char_at(offset_ + 1))) {
    scan_dotted();
  } else if (first == '"') {
    scan_string();
  } else if (offset_ == text_.size()) {
    finish_token(TokenKind::End, offset_);
  } else {
    scan_punctuation();
  }
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = char_at(offset_);
    if (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      ++offset_;
    } else if (c == '\n') {
      ++line_;
      line_start_ = ++offset_;
    } else if (c == '/' && char_at(offset_ + 1) == '/') {
      offset_ = std::min(text_.find('\n', offset_), text_.size());
    } else if (c == '/' && char_at(offset_ + 1) == '*') {
      skip_block_comment();
    } else if (c == '#') {
      skip_line_marker();
    } else {
      return;
    }
  }
}

void Lexer::skip_block_comment() {
  start_token();
  const size_t end = text_.find("*/", offset_ + 2);
  if (end == std::string_view::npos) fail(token_, "this comment never ends");
  for (; offset_ < end + 2; ++offset_) {
    if (text_[offset_] != '\n') continue;
    ++line_;
    line_start_ = offset_ + 1;
  }
}

// Like ptxas, takes what the C preprocessor leaves behind, but not its input.
void Lexer::skip_line_marker() {
  start_token();
  size_t word = offset_ + 1;
  while (char_at(word) == ' ') ++word;
  if (!is_digit(char_at(word)) && text_.substr(word, skip_name(word) - word) != "line") {
    fail(token_, "run the C preprocessor on this file first");
  }
  offset_ = std::min(text_.find('\n', offset_), text_.size());
}

void Lexer::scan_dotted() {
  if (is_digit(char_at(offset_ + 1))) {
    const size_t end = skip_decimal(offset_);
    if (!is_name_character(char_at(end))) return scan_decimal_float(end);
  }
  size_t end = skip_name(offset_ + 1);
  while (char_at(end) == ':' && char_at(end + 1) == ':') end = skip_name(end + 2);
  finish_token(TokenKind::Dotted, end);
}

void Lexer::scan_number() {
  const size_t decimal_end = skip_decimal(offset_);
  if (decimal_end != skip_digits(offset_)) return scan_decimal_float(decimal_end);

  finish_token(TokenKind::Integer, skip_name(decimal_end));
  std::string_view digits = token_.text;
  const char radix = digits.size() > 1 && digits[0] == '0' ? lower(digits[1]) : '\0';
  if (radix == 'f' || radix == 'd') {
    if (digits.size() != (radix == 'f' ? 10 : 18)) {
      fail_on_name(token_,
                   radix == 'f' ? "must have 8 hexadecimal digits" : "must have 16 hexadecimal digits");
    }
    token_.kind = radix == 'f' ? TokenKind::Float32 : TokenKind::Float64;
    token_.value = read_digits(token_, digits.substr(2), 16);
    return;
  }
  const bool suffixed = digits.ends_with('U');
  if (suffixed) digits.remove_suffix(1);
  if (radix == 'x' || radix == 'b') {
    token_.value = read_digits(token_, digits.substr(2), radix == 'x' ? 16 : 2);
  } else {
    token_.value = read_digits(token_, digits, is_digit(radix) ? 8 : 10);
  }
  token_.is_unsigned = suffixed || token_.value > std::numeric_limits<int64_t>::max();
}

void Lexer::scan_decimal_float(size_t end) {
  finish_token(TokenKind::Float64, end);
  const numerics::DefaultFloatEnvironment float_environment;  // from_chars computes with the host's floats
  double value = 0;
  if (std::from_chars(token_.text.data(), token_.text.data() + token_.text.size(), value).ec != std::errc{}) {
    fail_on_name(token_, "is out of the range of .f64");
  }
  token_.value = std::bit_cast<uint64_t>(value);
}

// As in ptxas, a backslash does not hide a quote.
void Lexer::scan_string() {
  const size_t end = text_.find_first_of("\"\n", offset_ + 1);
  if (char_at(end) != '"') fail(token_, "this string never ends");
  finish_token(TokenKind::String, end + 1);
}

void Lexer::scan_punctuation() {
  const char first = text_[offset_];
  const char second = char_at(offset_ + 1);
  size_t length = 1;
  switch (first) {
    case '<':
    case '>': length = second == first || second == '=' ? 2 : 1; break;
    case '&':
    case '|': length = second == first ? 2 : 1; break;
    case '=':
    case '!': length = second == '=' ? 2 : 1; break;
    case ',':
    case ';': break;
    default:
      if (std::string_view("[]{}()+-*/%^~?:@").find(first) == std::string_view::npos) {
        fail(token_, fmt::format("'{}' cannot appear in PTX", excerpt({&first, 1})));
      }
  }
  finish_token(TokenKind::Punctuation, offset_ + length);
}

}  // namespace ptxemu::ptx
