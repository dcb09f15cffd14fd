// Keeps a program's children on the emulator, whatever environment it gives them. The C library's ways to
// start one do not go through each other's symbols, so each has a wrapper here.
//
// An exec may come between vfork and exit, or in a signal handler, so those wrappers use only the stack.
#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "runtime/preload/environment.h"
#include "runtime/preload/static_child.h"
#include "support/files.h"

namespace ptxemu {
namespace {

using Words = char* const*;

struct Setting {
  std::string text;  // NAME=VALUE
  bool is_list = false;

  std::string_view head() const { return std::string_view(text).substr(0, text.find('=') + 1); }
  bool is_in(const char* old) const {
    return old != nullptr && (!is_list || std::strstr(old, &text[head().size()]) != nullptr);
  }
};

std::span<char* const> listed(Words words) {
  size_t count = 0;
  while (words != nullptr && words[count] != nullptr) ++count;
  return {words, count};
}

size_t index_in(std::span<char* const> environment, std::string_view head) {
  const auto has_head = [&](std::string_view text) { return text.starts_with(head); };
  return std::ranges::find_if(environment, has_head) - environment.begin();
}

// What this process started with, and the functions behind ours.
struct Origin {
  Origin() {
    if (std::getenv("PTXEMU_JOURNAL") == nullptr) return;
    command = installed_path("bin/ptxemu");
    for (const std::string_view text : listed(environ)) {
      if (text.starts_with("PTXEMU_")) settings.push_back({std::string(text)});
    }
    for (const ListEntry& entry : entries_for_emulation())
      settings.push_back({entry.variable + "=" + entry.value, true});
  }

  std::string command;  // empty outside a run
  std::vector<Setting> settings;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NEXT(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))
  NEXT(execve);
  NEXT(execveat);
  NEXT(execvpe);
  NEXT(fexecve);
  NEXT(posix_spawn);
  NEXT(posix_spawnp);
  NEXT(popen);
  NEXT(system);
#undef NEXT
};

const Origin& origin() {
  static const Origin& kept = *new Origin;
  return kept;
}

[[gnu::constructor]] void remember_origin() { origin(); }

// An empty PTXEMU_JOURNAL is how a process leaves the run on purpose.
bool stays_in_run(std::string_view program, std::span<char* const> environment) {
  const auto leaves = [](std::string_view text) { return text == "PTXEMU_JOURNAL="; };
  return !origin().command.empty() && !program.ends_with("/ptxemu-jit") &&
         std::ranges::none_of(environment, leaves);
}

int with_settings(const char* program, Words given, const auto& start) {
  const std::span<char* const> old = listed(given);
  if (!stays_in_run(program, old)) return start(given);
  auto** all = static_cast<char**>(alloca((old.size() + origin().settings.size() + 1) * sizeof(char*)));
  char** end = std::ranges::copy(old, all).out;
  for (const Setting& setting : origin().settings) {
    const size_t at = index_in(old, setting.head());
    if (at == old.size()) {
      *end++ = const_cast<char*>(setting.text.c_str());
    } else if (!setting.is_in(old[at])) {
      const char* others = old[at] + setting.head().size();
      all[at] = static_cast<char*>(alloca(setting.text.size() + std::strlen(others) + 2));
      stpcpy(stpcpy(stpcpy(all[at], setting.text.c_str()), *others != '\0' ? ":" : ""), others);
    }
  }
  *end = nullptr;
  return start(all);
}

// In place of a program that we cannot get into, this starts `ptxemu run` on it, which says so.
int start_child(const char* name, Lookup lookup, Words arguments, Words environment, const auto& start) {
  PathBuffer path;
  const bool is_refused =
      stays_in_run(name, listed(environment)) && find_static_cuda_program(name, lookup, path);
  const std::array<const char*, 5> refusal{origin().command.c_str(), "run", "--", path.data(), nullptr};
  return with_settings(name, environment, [&](Words all) {
    return is_refused ? start(refusal[0], const_cast<Words>(refusal.data()), all)
                      : start(name, arguments, all);
  });
}

// The shell of `system` and `popen` gets this process's own environment, which other threads may be reading.
// So the shell is told to set what is missing.
std::string with_settings(const char* command) {
  std::string script;
  const std::span<char* const> own = listed(environ);
  with_settings("", environ, [&](Words all) {
    for (const char* text : listed(all)) {
      if (std::ranges::find(own, text) != own.end()) continue;
      script += "export '";
      for (const char c : std::string_view(text)) c == '\'' ? script += "'\\''" : script += c;
      script += "'; ";
    }
    return 0;
  });
  return script + command;
}

// For execl and its kin. It leaves `rest` just after the null pointer.
int with_arguments(const char* first, va_list rest, const auto& start) {
  size_t count = 1;
  va_list ahead;
  va_copy(ahead, rest);
  for (const char* word = first; word != nullptr; word = va_arg(ahead, char*)) ++count;
  va_end(ahead);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  return start(arguments);
}

}  // namespace
}  // namespace ptxemu

using ptxemu::Lookup;
using ptxemu::origin;
using ptxemu::start_child;
using ptxemu::with_arguments;
using ptxemu::with_settings;
using ptxemu::Words;

#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-exception-escape): the C library declares them noexcept

int execve(const char* path, Words arguments, Words environment) noexcept {
  return start_child(path, Lookup::Path, arguments, environment, origin().execve);
}

int execveat(int folder, const char* path, Words arguments, Words environment, int flags) noexcept {
  return with_settings(path, environment,
                       [&](Words all) { return origin().execveat(folder, path, arguments, all, flags); });
}

int execvpe(const char* name, Words arguments, Words environment) noexcept {
  return start_child(name, Lookup::SearchPath, arguments, environment, origin().execvpe);
}

int fexecve(int file, Words arguments, Words environment) noexcept {
  return with_settings("", environment, [&](Words all) { return origin().fexecve(file, arguments, all); });
}

int execv(const char* path, Words arguments) noexcept { return execve(path, arguments, environ); }

int execvp(const char* name, Words arguments) noexcept { return execvpe(name, arguments, environ); }

int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_arguments(first, rest, [&](Words arguments) { return execv(path, arguments); });
  va_end(rest);
  return result;
}

int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_arguments(first, rest, [&](Words arguments) { return execvp(name, arguments); });
  va_end(rest);
  return result;
}

int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_arguments(
      first, rest, [&](Words arguments) { return execve(path, arguments, va_arg(rest, Words)); });
  va_end(rest);
  return result;
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return start_child(path, Lookup::Path, arguments, environment,
                     [&](const char* file, Words words, Words all) {
                       return origin().posix_spawn(child, file, actions, attributes, words, all);
                     });
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return start_child(name, Lookup::SearchPath, arguments, environment,
                     [&](const char* file, Words words, Words all) {
                       return origin().posix_spawnp(child, file, actions, attributes, words, all);
                     });
}

int system(const char* command) {
  return origin().system(command != nullptr ? with_settings(command).c_str() : nullptr);
}

FILE* popen(const char* command, const char* mode) {
  return origin().popen(with_settings(command).c_str(), mode);
}

// NOLINTEND(bugprone-exception-escape)
#pragma GCC visibility pop
