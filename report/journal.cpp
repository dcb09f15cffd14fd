#include "report/journal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>

#include "emulator/record/wire.h"
#include "report/portable_finding.h"
#include "support/files.h"
#include "support/out_of_memory.h"

namespace ptxemu {
namespace {

constexpr const char* kName = "ptxemu-journal";

enum class RecordType : uint32_t {
  Begin,
  Finding,
  Count,
  Related,
  Summary,
  Launches,
  LibraryCalls,
  OutOfMemory,
  Reported
};

enum class LockedByte : uint8_t { Reports, Attached };

struct Header {
  RecordType type{};
  pid_t process = getpid();
  EntryId id{};
  EntryId consequence_of{};
  int64_t count = 0;
  uint64_t body_bytes = 0;
};

// `body` stays encoded until its finding is known to stand, so that a clean run never loads LLVM.
struct Record {
  Header header;
  std::string_view body;
};

template <class T>
T decode(std::string_view bytes) {
  T value;
  trace::RecordReader(bytes).get(value);
  return value;
}

// A process that outlives the owner must not write to whoever gets the owner's process id next.
bool is_journal(const std::string& path) {
  std::array<char, 64> target{};
  return readlink(path.c_str(), target.data(), target.size() - 1) > 0 &&
         std::string_view(target.data()).starts_with(std::string("/memfd:") + kName);
}

// For one use, since programs close descriptors that they do not know.
class OpenJournal {
 public:
  explicit OpenJournal(const std::string& path)
      : descriptor_(is_journal(path) ? open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC) : -1) {}
  OpenJournal(const OpenJournal&) = delete;
  OpenJournal& operator=(const OpenJournal&) = delete;
  ~OpenJournal() { close(descriptor_); }

  bool append(Header header, std::string_view body = {}) const {
    header.body_bytes = body.size();
    const std::array<iovec, 2> parts{
        {{&header, sizeof header}, {const_cast<char*>(body.data()), body.size()}}};
    return writev(descriptor_, parts.data(), parts.size()) ==
           static_cast<ssize_t>(sizeof header + body.size());
  }

  // Such a lock lasts as long as the open file, which a mapping keeps open too.
  struct flock lock(int command, short type, LockedByte byte) const {
    struct flock range {
      .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte), .l_len = 1
    };
    while (fcntl(descriptor_, command, &range) != 0) {
      if (errno != EINTR) return {.l_type = F_UNLCK};
    }
    return range;
  }

  uint64_t bytes() const { return lseek(descriptor_, 0, SEEK_END); }
  uint64_t position() const { return lseek(descriptor_, 0, SEEK_CUR); }

  // For the rest of the process's life. Null if it fails.
  std::byte* map(uint64_t offset, uint64_t count) const {
    const uint64_t before = offset % sysconf(_SC_PAGESIZE);
    void* start = mmap(nullptr, before + count, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_,
                       static_cast<off_t>(offset - before));
    return start != MAP_FAILED ? static_cast<std::byte*>(start) + before : nullptr;
  }

 private:
  int descriptor_;
};

// What one run of one program wrote.
class ProcessLog {
 public:
  void add(const Record& record) {
    const Header& header = record.header;
    if (header.type == RecordType::Begin || header.type == RecordType::Summary) {
      summary_.add(decode<RunSummary>(record.body));
    } else if (header.type == RecordType::Launches) {
      summary_.add({.launches = header.count, .reached_emulator = true});
    } else if (header.type == RecordType::LibraryCalls) {
      summary_.add({.library_calls = static_cast<uint64_t>(header.count), .reached_emulator = true});
    } else if (header.type == RecordType::OutOfMemory) {
      summary_.add({.notes = {"ptxemu itself ran out of memory, so the run was not checked to its end"},
                    .finished = false,
                    .ran_out_of_memory = true});
    } else if (header.type == RecordType::Related) {
      entries_[header.id].related.push_back(record.body);
    } else if (header.type == RecordType::Count) {
      entries_[header.id].count += header.count;
    } else if (header.type == RecordType::Finding) {
      entries_[header.id] = {record.body, {}, header.consequence_of, header.count};
    }
  }

  RunResults results(HostSymbolizer& symbolizer) const {
    std::vector<Finding> findings;
    std::map<EntryId, size_t> index_of;
    for (const auto& [id, entry] : entries_) {
      if (entry.count <= 0 || entry.finding.empty()) continue;
      auto finding = decode<PortableFinding>(entry.finding).resolve(symbolizer);
      finding.count = entry.count;
      for (const std::string_view related : entry.related) {
        finding.related.push_back(decode<PortableFinding>(related).resolve(symbolizer).related.at(0));
      }
      if (const auto cause = index_of.find(entry.consequence_of); cause != index_of.end()) {
        findings[cause->second].related.push_back({"consequence", finding.message, finding.location});
      } else {
        index_of[id] = findings.size();
        findings.push_back(std::move(finding));
      }
    }
    std::ranges::stable_sort(findings, {}, &Finding::cause);
    RunResults results{std::move(findings), summary_};
    results.summary.reached_emulator |= !entries_.empty();
    return results;
  }

 private:
  struct Entry {
    std::string_view finding;
    std::vector<std::string_view> related;
    EntryId consequence_of{};
    int64_t count = 0;
  };
  std::map<EntryId, Entry> entries_;
  RunSummary summary_;
};

Result<std::string> read_journal(const std::string& path) {
  if (!is_journal(path)) return Error{ErrorKind::System, {}, "the program closed the file of its findings"};
  return read_file(path, UINT64_MAX);
}

// Less one that was cut short.
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records;
  for (Header header; bytes.size() >= sizeof header; bytes.remove_prefix(sizeof header + header.body_bytes)) {
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.body_bytes > bytes.size() - sizeof header) break;
    records.push_back({header, bytes.substr(sizeof header, header.body_bytes)});
  }
  return records;
}

}  // namespace

void Counter::add_one() { std::memcpy(place_, &++count_, sizeof count_); }

RunResults JournalContents::joined() const {
  RunResults all;
  for (const ProcessResults& each : processes) all.add(each.results);
  return all;
}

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

std::optional<Journal> Journal::inherited() {
  const char* path = std::getenv(kJournalVariable);
  return path != nullptr ? at(path) : std::nullopt;
}

std::optional<Journal> Journal::kept_open() const {
  return at(fmt::format("/proc/self/fd/{}", open(path_.c_str(), O_RDONLY | O_CLOEXEC)));
}

void Journal::attach() const {
  const OpenJournal file(path_);
  file.lock(F_OFD_SETLK, F_RDLCK, LockedByte::Attached);
  file.map(0, 1);
}

bool Journal::has_attached_processes() const {
  return OpenJournal(path_).lock(F_OFD_GETLK, F_WRLCK, LockedByte::Attached).l_type != F_UNLCK;
}

bool Journal::begin_process(const RunSummary& so_far) const {
  return OpenJournal(path_).append({RecordType::Begin}, trace::encode(so_far));
}

bool Journal::add(EntryId id, const Finding& finding, EntryId consequence_of) const {
  return OpenJournal(path_).append({.type = RecordType::Finding,
                                    .id = id,
                                    .consequence_of = consequence_of,
                                    .count = static_cast<int64_t>(finding.count)},
                                   trace::encode(PortableFinding(finding)));
}

bool Journal::add_count(EntryId id, int64_t change) const {
  return OpenJournal(path_).append({.type = RecordType::Count, .id = id, .count = change});
}

bool Journal::add_related(EntryId id, const Related& related) const {
  return OpenJournal(path_).append({.type = RecordType::Related, .id = id},
                                   trace::encode(PortableFinding({.related = {related}})));
}

bool Journal::add_summary(const RunSummary& part) const {
  return OpenJournal(path_).append({RecordType::Summary}, trace::encode(part));
}

void Journal::receive_out_of_memory() const {
  static std::atomic<const std::string*> receiver;
  receiver = new std::string(path_);  // kept, as it may be needed while the program exits
  on_out_of_memory([] { OpenJournal(*receiver).append({RecordType::OutOfMemory}); });
}

std::optional<Counter> Journal::add_counter(Counted what) const {
  const OpenJournal file(path_);
  if (!file.append({what == Counted::Launches ? RecordType::Launches : RecordType::LibraryCalls}))
    return std::nullopt;
  std::byte* count = file.map(file.position() - sizeof(Header) + offsetof(Header, count), sizeof(int64_t));
  if (count == nullptr) exit_out_of_memory();
  return Counter(count);
}

Result<JournalContents> Journal::read() const {
  const auto bytes = read_journal(path_);
  if (!bytes) return bytes.error();
  JournalContents contents;
  HostSymbolizer symbolizer;
  std::vector<std::pair<pid_t, ProcessLog>> logs;
  std::map<pid_t, size_t> log_of;
  for (const Record& record : records_in(*bytes)) {
    const auto [type, process] = std::pair(record.header.type, record.header.process);
    if (type == RecordType::Reported) continue;
    // After an exec, one process id starts a second log.
    if (type == RecordType::Begin || !log_of.contains(process)) {
      log_of[process] = logs.size();
      logs.emplace_back(process, ProcessLog());
    }
    logs[log_of[process]].second.add(record);
  }
  for (const auto& [process, log] : logs) contents.processes.push_back({process, log.results(symbolizer)});
  return contents;
}

uint64_t Journal::bytes() const { return OpenJournal(path_).bytes(); }

std::shared_ptr<const void> Journal::lock_reports() const {
  auto file = std::make_shared<OpenJournal>(path_);
  file->lock(F_OFD_SETLKW, F_WRLCK, LockedByte::Reports);
  return file;
}

bool Journal::mark_reported() const { return OpenJournal(path_).append({RecordType::Reported}); }

bool Journal::was_reported() const {
  const auto bytes = read_journal(path_);
  bool reported = false;
  for (const Record& record : records_in(bytes ? std::string_view(*bytes) : "")) {
    if (record.header.type == RecordType::Reported) reported = true;
    if (record.header.type == RecordType::Finding) reported = false;
  }
  return reported;
}

}  // namespace ptxemu
