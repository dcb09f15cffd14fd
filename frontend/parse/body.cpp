// The statements of a function: blocks, labels, declarations and instructions.
#include <iterator>

#include "frontend/parse/context.h"
#include "frontend/verifier.h"

namespace ptxemu::ptx {
namespace {

using Kind = Operand::Kind;

constexpr size_t kMaxMnemonicBytes = 512;

// A label that is named by a branch, or by an entry of a .branchtargets list.
struct LabelUse {
  Token name;
  std::optional<uint32_t> list;
  uint32_t position = 0;  // in the body or in the list
};

// A label is visible in all of its block, so uses wait until the block ends.
struct Block {
  std::unordered_map<std::string_view, uint32_t> labels;
  std::vector<LabelUse> uses;
};

class BodyParser {
 public:
  BodyParser(Context& context, Function& function)
      : context_(context), lexer_(context.lexer), function_(function), body_(context.body) {}

  void parse() {
    do {
      parse_statement();
    } while (!blocks_.empty());
    function_.body.assign(std::move_iterator(body_.begin()), std::move_iterator(body_.end()));
    body_.clear();
  }

 private:
  void parse_statement() {
    const Token start = lexer_.peek();
    if (lexer_.accept(Token::Kind::Name)) {
      if (lexer_.accept(':')) return parse_labelled(start);
      parse_instruction(start, start, std::nullopt);
    } else if (lexer_.at(Token::Kind::Dotted)) {
      parse_directive();
    } else if (lexer_.accept('@')) {
      const bool negated = lexer_.accept('!');
      Operand guard = parse_named_operand(context_, function_);
      guard.negated = negated;
      parse_instruction(start, lexer_.expect(Token::Kind::Name, "an instruction"), std::move(guard));
    } else if (lexer_.accept('{')) {
      context_.scopes.open(start);
      blocks_.emplace_back();
    } else if (lexer_.accept('}')) {
      close_block();
    } else if (!lexer_.accept(';')) {
      lexer_.fail_expecting("an instruction, a directive or '}'");
    }
  }

  void close_block() {
    context_.scopes.close();
    const Block block = std::move(blocks_.back());
    blocks_.pop_back();
    for (const LabelUse& use : block.uses) {
      if (const auto label = block.labels.find(use.name.text); label != block.labels.end()) {
        Operand& operand = use.list ? function_.target_lists[*use.list].targets[use.position]
                                    : body_[use.position].operands.front();
        operand.index = label->second;
      } else if (blocks_.empty()) {
        fail_on_name(use.name, "is not a label in this block or one around it");
      } else {
        blocks_.back().uses.push_back(use);
      }
    }
  }

  void parse_directive() {
    if (lexer_.accept(".loc")) {
      location_ = context_.debug_info.parse_loc();
    } else if (lexer_.accept(".pragma")) {
      parse_pragma(lexer_, function_.pragmas, body_.size());
    } else if (lexer_.accept(".target")) {
      parse_targets(lexer_, context_.module);
    } else if (lexer_.accept(".file")) {
      context_.debug_info.parse_file();
    } else {
      const Linkage linkage = accept_linkage(lexer_).value_or(Linkage::Internal);
      if (lexer_.at(".func")) return parse_function(context_, linkage, false);
      parse_variables(context_, &function_, linkage);
    }
  }

  void parse_labelled(const Token& name) {
    if (lexer_.accept(".callprototype")) {
      context_.scopes.declare(name, {Kind::Prototype, static_cast<uint32_t>(function_.prototypes.size())});
      function_.prototypes.emplace_back(parse_prototype(context_)).name = name.text;
    } else if (lexer_.at(".branchtargets") || lexer_.at(".calltargets")) {
      parse_target_list(name);
    } else {
      if (!blocks_.back().labels.emplace(name.text, function_.labels.size()).second) {
        fail_on_name(name, "is already a label in this block");
      }
      function_.labels.push_back({std::string(name.text), static_cast<uint32_t>(body_.size())});
    }
  }

  void parse_target_list(const Token& name) {
    const bool of_labels = lexer_.take().text == ".branchtargets";
    const auto index = static_cast<uint32_t>(function_.target_lists.size());
    context_.scopes.declare(name, {Kind::TargetList, index});
    std::vector<Operand>& targets =
        function_.target_lists.emplace_back(TargetList{std::string(name.text)}).targets;
    do {
      if (of_labels) {
        for (const Token& label : parse_label_names()) {
          blocks_.back().uses.push_back({label, index, static_cast<uint32_t>(targets.size())});
          targets.push_back({.kind = Kind::Label});
        }
      } else {
        const Token callee = lexer_.peek();
        targets.push_back(parse_named_operand(context_, function_));
        if (targets.back().kind != Kind::Function) fail_on_name(callee, "is not a function");
      }
    } while (lexer_.accept(','));
    if (targets.empty()) fail_on_name(name, "has no targets");
    lexer_.expect(';');
  }

  // One name, or name<N>.
  std::vector<Token> parse_label_names() {
    const Token name = lexer_.expect(Token::Kind::Name, "a label");
    if (!lexer_.accept('<')) return {name};
    const uint32_t count = lexer_.expect_u32("a count");
    lexer_.expect('>');
    return expand_name(context_, name, count);
  }

  const Mnemonic& parse_mnemonic(const Token& opcode) {
    spelling_ = opcode.text;
    while (lexer_.at(Token::Kind::Dotted)) spelling_ += lexer_.take().text;
    if (spelling_.size() > kMaxMnemonicBytes) fail(opcode, "this instruction's name is too long");
    // PTX ISA, "Floating Point Instructions: mad": what the first release's forms mean on a later device.
    if (context_.module.version_major == 1) {
      if (spelling_ == "mad.f32" || spelling_ == "mad.sat.f32") spelling_.insert(std::size("mad"), "rn.ftz.");
      if (spelling_ == "mad.f64") spelling_ = "mad.rn.f64";
    }
    return find_mnemonic(context_, spelling_);
  }

  void parse_instruction(const Token& start, const Token& opcode, std::optional<Operand> guard) {
    const Mnemonic& mnemonic = parse_mnemonic(opcode);
    const auto position = static_cast<uint32_t>(body_.size());
    Instruction instruction = mnemonic.blank;
    instruction.guard = std::move(guard);
    instruction.line = start.line;
    instruction.column = start.column;
    instruction.location = location_;

    operands_.clear();
    if (instruction.opcode == "bra") {
      blocks_.back().uses.push_back({lexer_.expect(Token::Kind::Name, "a label"), std::nullopt, position});
      operands_.push_back({.kind = Kind::Label});
    } else if (!lexer_.at(';')) {
      do {
        operands_.push_back(parse_operand(context_, function_, instruction));
      } while (lexer_.accept(','));
    }
    lexer_.expect(';');
    instruction.operands.assign(std::move_iterator(operands_.begin()), std::move_iterator(operands_.end()));
    verify_operands(context_.module, function_, mnemonic.rows, instruction);
    body_.push_back(std::move(instruction));
  }

  Context& context_;
  Lexer& lexer_;
  Function& function_;
  std::vector<Block> blocks_;
  uint32_t location_ = 0;

  // Built here and then moved, so that the module's own vectors are allocated once and have no slack.
  std::vector<Instruction>& body_;
  std::vector<Operand> operands_;
  std::string spelling_;
};

}  // namespace

const Mnemonic& find_mnemonic(Context& context, std::string_view spelling) {
  if (const auto known = context.mnemonics.find(spelling); known != context.mnemonics.end())
    return known->second;
  Mnemonic mnemonic = decode_mnemonic(spelling);
  const std::string_view lasting = mnemonic.blank.spelling;
  return context.mnemonics.emplace(lasting, std::move(mnemonic)).first->second;
}

void parse_body(Context& context, Function& function) { BodyParser(context, function).parse(); }

}  // namespace ptxemu::ptx
