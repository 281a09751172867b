// For writing seccomp filters.
#ifndef LEOFUZZ_VIEW_SECCOMP_H
#define LEOFUZZ_VIEW_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "view.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, then, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define ONLY_OURS LOAD(args[5]), IF_EQUAL(LF_OWN_CALL, 0, 1), ALLOW, FAIL(EACCES)
#define LACKING(number) IF_EQUAL(number, 0, 1), FAIL(ENOSYS)

static inline long lf_seccomp_add(const struct sock_filter *instructions, unsigned short count) {
  const struct sock_fprog filter = {count, (struct sock_filter *)instructions};
  LF_TRY(LF_CALL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1));
  // Without the flag, kernels before 5.16 turn off speculation, which slows all of the program.
  return LF_CALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}

#endif
