// Splits PTX into tokens, one at a time, and is the parser's view of them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ptxemu::ptx {

struct Token {
  enum class Kind : uint8_t {
    End,
    Name,     // add, %r1, $L__BB0_2, _
    Dotted,   // .reg, .L2::128B, .2d
    Integer,  // `value`
    Float32,  // `value` holds the bits
    Float64,
    String,
    Punctuation,
  };

  Kind kind = Kind::End;
  bool is_unsigned = false;
  uint32_t line = 1;
  uint32_t column = 1;
  std::string_view text;
  uint64_t value = 0;
};

// Thrown inside the parser only: parse_module turns it into an Error.
struct SyntaxError {
  uint32_t line;
  uint32_t column;
  std::string message;
};

[[noreturn]] void fail(const Token& at, std::string message);
[[noreturn]] void fail_on_name(const Token& name, std::string_view complaint);  // "'x' is not declared"

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  const Token& peek() const { return token_; }
  Token peek_second() const;
  Token take();
  std::string_view rest_of_line(const Token& token) const;  // comments too

  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view text) const { return token_.text == text; }
  bool at(char mark) const { return token_.text.size() == 1 && token_.text[0] == mark; }

  // Takes the next token if it is this one.
  template <class What>
  bool accept(What what) {
    if (!at(what)) return false;
    advance();
    return true;
  }

  void expect(char mark);
  void expect(std::string_view text);
  Token expect(Token::Kind kind, std::string_view description);
  uint32_t expect_u32(std::string_view description);
  std::string expect_string(std::string_view description);  // without quotes and escapes
  [[noreturn]] void fail_expecting(std::string_view description) const;

 private:
  char char_at(size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  size_t skip_name(size_t offset) const;
  size_t skip_digits(size_t offset) const;
  size_t skip_decimal(size_t offset) const;
  void start_token();
  void finish_token(Token::Kind kind, size_t end);
  void advance();
  void skip_blanks();
  void skip_block_comment();
  void skip_line_marker();
  void scan_dotted();
  void scan_number();
  void scan_decimal_float(size_t end);
  void scan_string();
  void scan_punctuation();

  std::string_view text_;
  size_t offset_ = 0;
  size_t line_start_ = 0;
  uint32_t line_ = 1;
  Token token_;
};

}  // namespace ptxemu::ptx
