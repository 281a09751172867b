// Where Landlock cannot, a seccomp filter refuses the changes that do not come through the view:
// those of a static program, or of a system call in assembly.
#include <linux/audit.h>

#include "seccomp.h"

// The sanitizers make their own system calls, and open a report just so.
enum { REPORT_FLAGS = O_WRONLY | O_CREAT | O_TRUNC, REPORT_MODE = 0660 };

// These look at the arguments only once they have the call, so the kernel can skip them for others.
#define CHANGE(number) IF_EQUAL(number, 0, 4), ONLY_OURS
#define OPEN(number, flags)                                                                        \
  IF_EQUAL(number, 0, 10), LOAD(args[flags]),                                                      \
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT | O_TRUNC, 0, 3),                   \
      IF_EQUAL(REPORT_FLAGS, 0, 3), LOAD(args[(flags) + 1]), IF_EQUAL(REPORT_MODE, 0, 1), ALLOW,   \
      ONLY_OURS

// clang-format off
static const struct sock_filter instructions[] = {
    LOAD(arch), IF_EQUAL(AUDIT_ARCH_X86_64, 1, 0), FAIL(ENOSYS), LOAD(nr),
    OPEN(SYS_openat, 2), OPEN(SYS_open, 1), LACKING(LF_SYS_OPENAT2), LACKING(LF_SYS_IO_URING_SETUP),
    CHANGE(SYS_unlink), CHANGE(SYS_unlinkat), CHANGE(SYS_fchmod), CHANGE(SYS_rmdir),
    CHANGE(SYS_creat), CHANGE(SYS_mkdir), CHANGE(SYS_mkdirat), CHANGE(SYS_mknod),
    CHANGE(SYS_mknodat), CHANGE(SYS_symlink), CHANGE(SYS_symlinkat), CHANGE(SYS_link),
    CHANGE(SYS_linkat), CHANGE(SYS_rename), CHANGE(SYS_renameat), CHANGE(SYS_renameat2),
    CHANGE(SYS_truncate), CHANGE(SYS_chmod), CHANGE(SYS_fchmodat), CHANGE(LF_SYS_FCHMODAT2),
    CHANGE(SYS_chown), CHANGE(SYS_lchown), CHANGE(SYS_fchown), CHANGE(SYS_fchownat),
    CHANGE(SYS_utime), CHANGE(SYS_utimes), CHANGE(SYS_futimesat), CHANGE(SYS_utimensat),
    CHANGE(SYS_setxattr), CHANGE(SYS_lsetxattr), CHANGE(SYS_fsetxattr),
    CHANGE(SYS_removexattr), CHANGE(SYS_lremovexattr), CHANGE(SYS_fremovexattr),
    ALLOW,
};
// clang-format on

long lf_filter_install(void) {
  if (lf_system_call(SYS_rmdir, (long)"", 0, 0, 0, 0, 0) == -EACCES)
    return 0; // it has come from the parent
  return lf_seccomp_add(instructions, LF_COUNT(instructions));
}
