// Maps the memory that is shared with the engine, and lays the pass's counters over its maps.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base.h"

LF_KEPT struct lf_channel *lf_channel;

static void share(void *at, size_t size, size_t offset) {
  if (syscall(SYS_mmap, at, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, LF_FD_CHANNEL,
              offset) == -1)
    lf_raw_fail("attach to `leofuzz fuzz`, which alone can run this executable");
}

void lf_channel_attach(void) {
  lf_channel = lf_raw_map(NULL, sizeof *lf_channel, PROT_NONE, 0);
  share(lf_channel, sizeof *lf_channel, 0);
  share(leofuzz_edges, lf_map_bytes(leofuzz_edges_count),
        offsetof(struct lf_channel, replies.maps.edges));
  share(leofuzz_probes, lf_map_bytes(leofuzz_probes_count),
        offsetof(struct lf_channel, replies.maps.probes));
  syscall(SYS_mprotect, &lf_channel->orders, sizeof lf_channel->orders, PROT_READ);
  close(LF_FD_CHANNEL);
  lf_channel->replies.edge_count = leofuzz_edges_count;
  lf_channel->replies.probe_count = leofuzz_probes_count;
}
