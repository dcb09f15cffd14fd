// cuBLASLt's descriptors. A program may keep one in its own memory and copy it, so each is plain bytes.
#pragma once

#include <cublasLt.h>

#include <cstring>
#include <span>

#include "runtime/libraries/blas/handle.h"

namespace ptxemu::libraries {

struct Attribute {
  int id;
  uint8_t bytes;
  int64_t initial = 0;
};

std::span<const Attribute> attributes_of(const cublasLtMatmulDescOpaque_t* kind);
std::span<const Attribute> attributes_of(const cublasLtMatrixLayoutOpaque_t* kind);
std::span<const Attribute> attributes_of(const cublasLtMatmulPreferenceOpaque_t* kind);
std::span<const Attribute> attributes_of(const cublasLtMatrixTransformDescOpaque_t* kind);
std::span<const Attribute> attributes_of(const cublasLtMatmulAlgo_t* kind);

// The attributes lie one after another, and the last byte says that they are valid.
template <class Opaque>
class Descriptor {
 public:
  static constexpr std::byte kValid{0xa5};

  Descriptor() {
    for (const Attribute& attribute : attributes_of(kKind)) set(attribute.id, attribute.initial);
    bytes_.back() = kValid;
  }
  // A blank one, and a refusal, if it is not valid.
  static Descriptor open(Call& call, const char* name, const Opaque* given) {
    Descriptor descriptor;
    if (call.given(name, given) && call.require(reinterpret_cast<const std::byte*>(given + 1)[-1] == kValid,
                                                "{} is no descriptor", name))
      std::memcpy(descriptor.bytes_.data(), given, sizeof *given);
    return descriptor;
  }
  void save(Opaque* to) const { std::memcpy(to, bytes_.data(), sizeof *to); }

  std::span<std::byte> field(int id) {
    size_t offset = 0;
    for (const Attribute& attribute : attributes_of(kKind)) {
      if (attribute.id == id) return std::span(bytes_).subspan(offset, attribute.bytes);
      offset += attribute.bytes;
    }
    return {};
  }
  void set(int id, int64_t value) { std::memcpy(field(id).data(), &value, field(id).size()); }
  template <class T = int32_t>
  T get(int id) {
    T value{};
    std::memcpy(&value, field(id).data(), sizeof value);
    return value;
  }

 private:
  static constexpr const Opaque* kKind = nullptr;

  std::array<std::byte, sizeof(Opaque)> bytes_{};
};

// A handle of cuBLAS's is one of cuBLASLt's too.
using LtCall = BlasCall;

// A matrix, or a batch of them.
struct Layout {
  Layout(Call& call, const char* matrix_name, cublasLtMatrixLayout_t given);

  // `labels` are of its rows and columns after `operation`, as are the view's.
  Operand operand(const void* pointer, std::string_view labels, char operation = 'N') const;
  View view(const View& stored, char operation = 'N') const {
    return (by_rows ? stored.transposed() : stored).after(operation);
  }
  std::pair<int64_t, int64_t> shape(char operation = 'N') const {
    return operation == 'N' ? std::pair(rows, columns) : std::pair(columns, rows);
  }

  const char* name;
  ElementType type;
  int64_t rows, columns, ld, batch, stride;
  bool by_rows, by_table;
};

}  // namespace ptxemu::libraries
