// Preloaded into the judge, it tells which of some addresses a run gets to.
//
// TRIPWIRE_OFFSETS lists offsets into the executable, in hex. Each gets a breakpoint. When one is
// hit, its offset is appended to the file TRIPWIRE_LOG as 8 bytes, and the code is put back.
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_WIRES = 1 << 14, PAGE_BYTES = 4096, BREAKPOINT = 0xcc, EXIT_BROKEN = 99 };

static struct wire {
  uint8_t *at;
  uint8_t code;
} wires[MOST_WIRES];
static size_t wire_count;
static uintptr_t base;
static int log_fd;

static int note_base(struct dl_phdr_info *object, size_t size, void *data) {
  (void)size, (void)data;
  base = object->dlpi_addr;
  return 1; // the executable comes first
}

static void trip(int number, siginfo_t *info, void *context) {
  (void)info;
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  for (size_t index = 0; index < wire_count; index++) {
    if ((greg_t)wires[index].at + 1 != *next)
      continue;
    const uint64_t offset = (uintptr_t)wires[index].at - base;
    *wires[index].at = wires[index].code;
    --*next;
    syscall(SYS_write, log_fd, &offset, sizeof offset);
    return;
  }
  _exit(128 + number); // the program's own trap
}

__attribute__((constructor)) static void lay_wires(void) {
  char *rest = getenv("TRIPWIRE_OFFSETS");
  const char *log = getenv("TRIPWIRE_LOG");
  if (!rest || !log)
    return;
  log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  dl_iterate_phdr(note_base, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = trip, .sa_flags = SA_SIGINFO}, NULL);
  for (uintptr_t offset = 0; (offset = strtoul(rest, &rest, 16)) != 0;) {
    uint8_t *at = (uint8_t *)(base + offset);
    if (wire_count == MOST_WIRES ||
        mprotect(at - (uintptr_t)at % PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
      _exit(EXIT_BROKEN);
    wires[wire_count++] = (struct wire){at, *at};
    *at = BREAKPOINT;
  }
  unsetenv("TRIPWIRE_OFFSETS"); // they fit no other program that this one may start
}
