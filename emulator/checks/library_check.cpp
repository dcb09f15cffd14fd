// What a library operation does wrong, in its caller's terms. Unwritten inputs are unwritten_check.cpp's.
#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "emulator/checks/registry.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using BadKind = BadAccess::Kind;

void explain_overrun(const Tensor& tensor, const TensorPlace& place, Finding& finding) {
  const Object object = object_of(place.allocation);
  const auto offset = static_cast<int64_t>(place.span.start - object.start);
  const std::string with = tensor.sizing.empty() ? "" : fmt::format("with {}, ", tensor.sizing);
  finding.hint =
      "check the sizes and strides against the allocation: they count elements, and it counts bytes";
  if (object.distance_to(place.span.start) != 0) {
    finding.message += fmt::format(": {}it starts at byte {} of {}", with, offset, name_of(object, nullptr));
    return;
  }
  finding.message += fmt::format(" past its end: {}{} needs {} and has {}", with, tensor.name,
                                 count_of(place.span.bytes, "byte"), object.bytes - offset);
  if (offset != 0) finding.message += fmt::format(", from byte {} of {}", offset, name_of(object, nullptr));
}

Finding explain(const HostCallRef& call, const Tensor& tensor, const TensorPlace& place) {
  const Object object = object_of(place.allocation);
  Finding finding = finding_at(FindingKind::OutOfBounds, call);
  finding.message = fmt::format("{} {} {}", call->api,
                                tensor.role == Tensor::Role::Input ? "reads" : "writes", tensor.name);
  const auto say = [&](FindingKind kind, const std::string& text, std::string hint) {
    finding.kind = kind;
    finding.message += text;
    finding.hint = std::move(hint);
  };
  if (place.problem == BadKind::HostPointer) {
    say(FindingKind::HostPointer, fmt::format(" at {:#x}, which is ordinary host memory", place.span.start),
        tensor.axes.empty()
            ? "in the device pointer mode, scalars and tables of pointers must be on the device too"
            : "the device can only reach memory from cudaMalloc, cudaMallocManaged or cudaMallocHost");
  } else if (place.problem == BadKind::Released) {
    say(FindingKind::UseAfterFree, fmt::format(" in {}, after it was freed", name_of(object, nullptr)),
        "keep the memory until the last call that uses it has been made");
    if (object.allocation->released_by)
      finding.related.push_back({"free", "freed here", place_of(object.allocation->released_by)});
  } else if (place.problem == BadKind::Misaligned) {
    say(FindingKind::Misaligned,
        fmt::format(" from byte {} of {}, which is not aligned for {}", tensor.address - object.start,
                    name_of(object, nullptr), ptx::name_of(tensor.type)),
        "an offset in bytes must be a multiple of the element's size");
  } else if (place.problem == BadKind::ReadOnly) {
    say(FindingKind::OutOfBounds, fmt::format(" in {}, where the device may not", name_of(object, nullptr)),
        "map or register the memory for that");
  } else if (!object) {
    say(FindingKind::OutOfBounds, fmt::format(" at {:#x}, which is near no allocation", place.span.start),
        "check that the pointer was set, and that its allocation succeeded");
  } else {
    explain_overrun(tensor, place, finding);
  }
  if (place.is_fatal) finding.message += "; a device stops here";
  note_allocation(object, finding);
  return finding;
}

class LibraryCheck final : public ListensAs<MemoryListener> {
 public:
  LibraryCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_library_end(const LibraryEvent& event) override {
    for (size_t i = 0; i < event.places.size(); ++i) {
      if (event.places[i].problem) add(explain(event.call, event.operation.tensors[i], event.places[i]));
    }
    // An index that nothing wrote is reported as that.
    if (const std::optional<Complaint>& complaint = event.operation.complaint;
        complaint && event.unwritten.empty()) {
      Finding finding = finding_at(
          complaint->is_out_of_bounds ? FindingKind::OutOfBounds : FindingKind::ApiError, event.call);
      finding.message = fmt::format("{} {}", event.call->api, complaint->text);
      finding.hint = complaint->hint;
      add(std::move(finding));
    }
  }

 private:
  void add(Finding finding) {
    if (kinds_.has(finding.kind)) sink_.add(std::move(finding));
  }

  KindSet kinds_;
  FindingSink& sink_;
};

}  // namespace

std::unique_ptr<Listener> make_library_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<LibraryCheck>(kinds, sink);
}

}  // namespace ptxemu
