// The numbers are spelt out, since the kernel that runs this may be newer than its build's headers.
#include "landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CALL_CREATE_RULESET = 444, CALL_ADD_RULE, CALL_RESTRICT_SELF };
enum { RULE_PATH_BENEATH = 1 };

enum {
  FS_WRITE_FILE = 1 << 1,
  FS_REMOVE_AND_MAKE = 0x1ff << 4, // folders, files, devices, sockets, pipes and links
  FS_REFER = 1 << 13,              // version 1 refuses every move between folders
  FS_TRUNCATE = 1 << 14,
  NET_BIND_AND_CONNECT_TCP = 3,
  SCOPE_SIGNAL = 1 << 1,
};

enum { FIRST_WITH_REFER = 2, FIRST_WITH_TRUNCATE = 3, FIRST_WITH_TCP = 4, FIRST_WITH_SCOPES = 6 };

// An older kernel takes the later fields as long as they are 0.
struct ruleset {
  uint64_t files, network, scopes;
};

struct __attribute__((packed)) path_rule {
  uint64_t rights;
  int32_t file;
};

static bool allow(int ruleset, const char *path, uint64_t rights) {
  const int file = open(path, O_PATH | O_CLOEXEC);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0)
    return true;
  const struct path_rule rule = {
      S_ISDIR(status.st_mode) ? rights : rights & (FS_WRITE_FILE | FS_TRUNCATE), file};
  // A pipe or a socket takes no rule, and needs none.
  const bool is_allowed =
      syscall(CALL_ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0 || errno == EBADFD;
  return is_allowed && close(file) == 0;
}

bool lf_landlock_enter(int version, bool allows_tcp, char *const *writable) {
  const struct ruleset handled = {
      .files = FS_WRITE_FILE | FS_REMOVE_AND_MAKE | (version >= FIRST_WITH_REFER ? FS_REFER : 0) |
               (version >= FIRST_WITH_TRUNCATE ? FS_TRUNCATE : 0),
      .network = version >= FIRST_WITH_TCP && !allows_tcp ? NET_BIND_AND_CONNECT_TCP : 0,
      .scopes = version >= FIRST_WITH_SCOPES ? SCOPE_SIGNAL : 0,
  };
  const int ruleset = (int)syscall(CALL_CREATE_RULESET, &handled, sizeof handled, 0);
  if (ruleset < 0)
    return false;
  for (; *writable; writable++)
    if (!allow(ruleset, *writable, handled.files))
      return false;
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(CALL_RESTRICT_SELF, ruleset, 0) == 0 && close(ruleset) == 0;
}
