#include "events.h"

#include <stdlib.h>

const struct lf_event *lf_events_take(struct lf_events *events) {
  if (events->taken < events->count)
    return &events->items[events->taken++];
  lf_events_free(events);
  return NULL;
}

void lf_events_free(struct lf_events *events) {
  for (size_t index = 0; index < events->count; index++) {
    free(events->items[index].data);
    free(events->items[index].probes);
  }
  free(events->items);
  *events = (struct lf_events){.freed_count = events->freed_count + events->count};
}
