#include "report/journal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>

#include "report/journal_reader.h"
#include "report/wire.h"
#include "support/files.h"

namespace ptxemu {
namespace {

constexpr const char* kName = "ptxemu-journal";

enum class RecordType : uint8_t { RuntimeUsed, Finding, Count, Related };

// `body` stays encoded until its finding is known to stand, so that a clean run never loads LLVM.
struct Record {
  RecordType type{};
  pid_t process = getpid();
  EntryId id{};
  EntryId consequence_of{};
  int64_t count = 0;
  std::string body;
};

void fields(auto& io, Record& x) { io(x.type, x.process, x.id, x.consequence_of, x.count, x.body); }

std::string encode(const auto& value) {
  wire::Writer writer;
  writer(value);
  return writer.bytes();
}

// A process that outlives the owner must not write to whoever gets the owner's process id next.
bool is_journal(const std::string& path) {
  std::array<char, 64> target{};
  return readlink(path.c_str(), target.data(), target.size() - 1) > 0 &&
         std::string_view(target.data()).starts_with(std::string("/memfd:") + kName);
}

// What one run of one program wrote.
class ProcessLog {
 public:
  void add(Record record) {
    Entry& entry = entries_[record.id];
    entry.count += record.count;
    if (record.type == RecordType::Related) entry.related.push_back(std::move(record.body));
    if (record.type == RecordType::Finding) {
      entry.finding = std::move(record.body);
      entry.consequence_of = record.consequence_of;
    }
  }

  std::vector<Finding> findings(HostSymbolizer& symbolizer) const {
    std::vector<Finding> findings;
    std::map<EntryId, size_t> index_of;
    for (const auto& [id, entry] : entries_) {
      if (entry.count <= 0 || entry.finding.empty()) continue;
      auto finding = wire::Reader(entry.finding, symbolizer).next<Finding>();
      finding.count = entry.count;
      for (const std::string& related : entry.related) {
        finding.related.push_back(wire::Reader(related, symbolizer).next<Related>());
      }
      if (const auto cause = index_of.find(entry.consequence_of); cause != index_of.end()) {
        findings[cause->second].related.push_back({"consequence", finding.message, finding.location});
      } else {
        index_of[id] = findings.size();
        findings.push_back(std::move(finding));
      }
    }
    std::ranges::stable_sort(findings, {}, &Finding::cause);
    return findings;
  }

 private:
  struct Entry {
    std::string finding;
    std::vector<std::string> related;
    EntryId consequence_of{};
    int64_t count = 0;
  };
  std::map<EntryId, Entry> entries_;
};

Result<std::string> read_journal(const std::string& path) {
  if (!is_journal(path)) return Error{ErrorKind::System, {}, "the program closed the file of its findings"};
  return read_file(path, UINT64_MAX);
}

std::vector<ProcessFindings> decode(const std::string& bytes) {
  HostSymbolizer symbolizer;
  std::vector<std::pair<pid_t, ProcessLog>> logs;
  std::map<pid_t, size_t> log_of;
  for (wire::Reader reader(bytes, symbolizer); !reader.at_end();) {
    auto record = reader.next<Record>();
    if (reader.overran()) break;
    // After an exec, one process id starts a second log.
    if (record.type == RecordType::RuntimeUsed || !log_of.contains(record.process)) {
      log_of[record.process] = logs.size();
      logs.emplace_back(record.process, ProcessLog());
    }
    ProcessLog& log = logs[log_of[record.process]].second;
    log.add(std::move(record));
  }
  std::vector<ProcessFindings> decoded;
  for (const auto& [process, log] : logs) decoded.push_back({process, log.findings(symbolizer)});
  return decoded;
}

}  // namespace

Result<Journal> Journal::create() {
  // Well above the standard streams, which may be closed now and reopened later.
  constexpr int kLowestDescriptor = 64;
  const int first = memfd_create(kName, MFD_CLOEXEC);
  const int descriptor = first < 0 ? first : fcntl(first, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (descriptor < 0) {
    return Error{ErrorKind::System, {}, fmt::format("cannot keep findings: {}", std::strerror(errno))};
  }
  close(first);
  if (auto journal = at(fmt::format("/proc/{}/fd/{}", getpid(), descriptor))) return *journal;
  close(descriptor);
  return Error{ErrorKind::System, {}, "cannot keep findings: /proc is not mounted"};
}

std::optional<Journal> Journal::at(const std::string& path) {
  if (!is_journal(path)) return std::nullopt;
  return Journal(path);
}

bool Journal::note_runtime_used() const { return append(encode(Record{.type = RecordType::RuntimeUsed})); }

bool Journal::add(EntryId id, const Finding& finding, EntryId consequence_of) const {
  return append(encode(Record{.type = RecordType::Finding,
                              .id = id,
                              .consequence_of = consequence_of,
                              .count = static_cast<int64_t>(finding.count),
                              .body = encode(finding)}));
}

bool Journal::add_count(EntryId id, int64_t change) const {
  return append(encode(Record{.type = RecordType::Count, .id = id, .count = change}));
}

bool Journal::add_related(EntryId id, const Related& related) const {
  return append(encode(Record{.type = RecordType::Related, .id = id, .body = encode(related)}));
}

// Opened each time, since programs close descriptors that they do not know.
bool Journal::append(const std::string& record) const {
  const int descriptor = is_journal(path_) ? open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (descriptor < 0) return false;
  const bool written = write_all(descriptor, record);
  close(descriptor);
  return written;
}

Result<std::vector<ProcessFindings>> read_process_logs(const Journal& journal) {
  const auto bytes = read_journal(journal.path());
  if (!bytes) return bytes.error();
  return decode(*bytes);
}

Result<JournalContents> Journal::take() const {
  const auto bytes = read_journal(path_);
  if (!bytes) return bytes.error();
  if (auto emptied = write_file(path_, ""); !emptied) return emptied.error();

  JournalContents contents;
  for (ProcessFindings& log : decode(*bytes)) {
    contents.runtime_was_used = true;
    std::ranges::move(log.findings, std::back_inserter(contents.findings));
  }
  return contents;
}

}  // namespace ptxemu
