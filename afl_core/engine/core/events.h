// What the engine has found, until the caller takes it.
#ifndef LEOFUZZ_EVENTS_H
#define LEOFUZZ_EVENTS_H

#include "api.h"

struct lf_events {
  struct lf_event *items;
  size_t count, taken;
  uint64_t freed_count; // that came before these
};

// The oldest not yet taken. NULL after the last, and then all are freed.
const struct lf_event *lf_events_take(struct lf_events *events);
void lf_events_free(struct lf_events *events); // leaves it empty

#endif
