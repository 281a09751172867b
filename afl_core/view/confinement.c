// What a program may not do with options that the user has not chosen: start another program, use
// the network, signal others, or change the machine.
#include <linux/audit.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "seccomp.h"

enum { X32_CALLS = 0x40000000, SYS_PIDFD_SEND_SIGNAL = 424, SYS_MOVE_MOUNT = 429 };

#define REFUSE(number) IF_EQUAL(number, 0, 1), FAIL(EPERM)
#define HARMLESS(request) IF_EQUAL(request, 0, 1), ALLOW

// clang-format off
static const struct sock_filter limits[] = {
    LOAD(arch), IF_EQUAL(AUDIT_ARCH_X86_64, 1, 0), FAIL(ENOSYS), LOAD(nr),
    BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, X32_CALLS, 0, 1), FAIL(ENOSYS),
    REFUSE(SYS_socket), LACKING(LF_SYS_IO_URING_SETUP),
    IF_EQUAL(SYS_kill, 0, 4), ONLY_OURS, REFUSE(SYS_rt_sigqueueinfo), REFUSE(SYS_PIDFD_SEND_SIGNAL),
    REFUSE(SYS_setpriority), REFUSE(SYS_msgctl), REFUSE(SYS_semctl), REFUSE(SYS_shmctl),
    REFUSE(SYS_mq_unlink), REFUSE(SYS_keyctl), REFUSE(SYS_add_key),
    // What root could do.
    REFUSE(SYS_reboot), REFUSE(SYS_kexec_load), REFUSE(SYS_mount), REFUSE(SYS_umount2),
    REFUSE(SYS_MOVE_MOUNT), REFUSE(SYS_pivot_root), REFUSE(SYS_swapon), REFUSE(SYS_swapoff),
    REFUSE(SYS_settimeofday), REFUSE(SYS_clock_settime), REFUSE(SYS_adjtimex),
    REFUSE(SYS_clock_adjtime), REFUSE(SYS_sethostname), REFUSE(SYS_setdomainname),
    REFUSE(SYS_init_module), REFUSE(SYS_finit_module), REFUSE(SYS_delete_module),
    REFUSE(SYS_syslog), REFUSE(SYS_acct), REFUSE(SYS_quotactl), REFUSE(SYS_bpf),
    REFUSE(SYS_iopl), REFUSE(SYS_ioperm),
    // A device that is open only for reading still takes orders.
    IF_EQUAL(SYS_ioctl, 1, 0), ALLOW, LOAD(args[1]),
    HARMLESS(TCGETS), HARMLESS(TIOCGWINSZ), HARMLESS(FIONREAD), HARMLESS(FIONBIO),
    HARMLESS(FIOCLEX), FAIL(ENOTTY),
};

static const struct sock_filter no_programs[] = {
    LOAD(nr), REFUSE(SYS_execve), REFUSE(SYS_execveat), ALLOW,
};
// clang-format on

static bool is_program; // and not what starts it, such as the supervisor

static bool is_executable(const char *path, bool in_doubt) {
  struct stat file = {0}, executable = {0};
  if (LF_CALL(SYS_stat, path, &file) < 0 ||
      LF_CALL(SYS_stat, lf_settings.executable, &executable) < 0)
    return in_doubt;
  return file.st_dev == executable.st_dev && file.st_ino == executable.st_ino;
}

long lf_confinement_start(void) {
  is_program = lf_settings.confinement != LF_UNCONFINED && is_executable("/proc/self/exe", true);
  if (!is_program)
    return 0;
  LF_TRY(lf_seccomp_add(limits, LF_COUNT(limits)));
  return lf_settings.confinement == LF_CONFINED ? lf_seccomp_add(no_programs, LF_COUNT(no_programs))
                                                : 0;
}

bool lf_may_execute(const char *path) {
  return lf_settings.confinement == LF_UNCONFINED || (!is_program && is_executable(path, false));
}

bool lf_may_write_device(const char *path) {
  static const char *const harmless[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                         "/dev/urandom"};
  for (size_t index = 0; index < LF_COUNT(harmless); index++)
    if (lf_is_same(path, harmless[index]))
      return true;
  return lf_settings.confinement != LF_CONFINED; // a script's output may be a terminal or a pipe
}

bool lf_may_signal(pid_t process) {
  siginfo_t info;
  return !is_program || process == LF_CALL(SYS_getpid, 0) ||
         (process > 0 &&
          LF_CALL(SYS_waitid, P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) == 0);
}
