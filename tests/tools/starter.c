// starter HOW PROGRAM: starts `PROGRAM bug` with no environment, in one of the C library's ways.
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAY(name, ...) \
  if (strcmp(words[1], #name) == 0) name(__VA_ARGS__)

int main(int count, char** words) {
  if (count != 3) return 9;
  char* path = words[2];
  char* arguments[] = {path, "bug", NULL};
  char* nothing[] = {NULL};
  char command[4096];
  snprintf(command, sizeof command, "'%s' bug", path);
  pid_t child;
  clearenv();
  WAY(execve, path, arguments, nothing);
  WAY(execveat, AT_FDCWD, path, arguments, nothing, 0);
  WAY(fexecve, open(path, O_RDONLY), arguments, nothing);
  WAY(execvpe, path, arguments, nothing);
  WAY(execv, path, arguments);
  WAY(execvp, path, arguments);
  WAY(execl, path, path, "bug", NULL);
  WAY(execlp, path, path, "bug", NULL);
  WAY(execle, path, path, "bug", NULL, nothing);
  WAY(posix_spawn, &child, path, NULL, NULL, arguments, nothing);
  WAY(posix_spawnp, &child, path, NULL, NULL, arguments, NULL);
  WAY(system, command);
  WAY(popen, command, "r");
  wait(NULL);
  return getenv("LD_PRELOAD") != NULL ? 9 : 0;
}
