// Where Landlock cannot, a seccomp filter refuses the changes that do not come through the view:
// those of a static program, or of a system call in assembly.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "view.h"

// The sanitizers make their own system calls, and open a report just so.
enum { REPORT_FLAGS = O_WRONLY | O_CREAT | O_TRUNC, REPORT_MODE = 0660 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, then, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

// These look at the arguments only once they have the call, so the kernel can skip them for others.
#define ONLY_OURS LOAD(args[5]), IF_EQUAL(LF_OWN_CALL, 0, 1), ALLOW, FAIL(EACCES)
#define CHANGE(number) IF_EQUAL(number, 0, 4), ONLY_OURS
#define OPEN(number, flags)                                                                        \
  IF_EQUAL(number, 0, 10), LOAD(args[flags]),                                                      \
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT | O_TRUNC, 0, 3),                   \
      IF_EQUAL(REPORT_FLAGS, 0, 3), LOAD(args[(flags) + 1]), IF_EQUAL(REPORT_MODE, 0, 1), ALLOW,   \
      ONLY_OURS
#define LACKING(number) IF_EQUAL(number, 0, 1), FAIL(ENOSYS)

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
  const struct sock_fprog filter = {LF_COUNT(instructions), (struct sock_filter *)instructions};
  const long result = LF_CALL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
  // Without the flag, kernels before 5.16 turn off speculation, which slows all of the program.
  return result < 0 ? result
                    : LF_CALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                              &filter);
}
