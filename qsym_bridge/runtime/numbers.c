// Models of the library's functions from one integer to another.
#include "tracer.h"

static lf_term swap(lf_term a) { return lf_compose(LF_OP_BSWAP, a, 0, 0); }
static lf_term magnitude(lf_term a) { return lf_compose(LF_OP_ABS, a, 0, 0); }
static lf_term lower(lf_term a) { return lf_change_case(a, 'A', 'a'); }
static lf_term upper(lf_term a) { return lf_change_case(a, 'a', 'A'); }

// If a locale makes the real result another, its label is found stale.
#define MODEL(type, name, model)                                                                   \
  type __real_##name(type value);                                                                  \
  type __wrap_##name(type value) {                                                                 \
    const struct lf_frame frame = LF_ENTER(__wrap_##name);                                         \
    const bool is_traced = frame.labels[0] && !lf_is_hot(frame.site);                              \
    lf_leave(&frame, is_traced ? model(lf_operand(frame.labels[0], value, 8 * sizeof value)) : 0); \
    return __real_##name(value);                                                                   \
  }

MODEL(uint16_t, ntohs, swap)
MODEL(uint16_t, htons, swap)
MODEL(uint32_t, ntohl, swap)
MODEL(uint32_t, htonl, swap)
MODEL(int, abs, magnitude)
MODEL(long, labs, magnitude)
MODEL(long long, llabs, magnitude)
MODEL(int, tolower, lower)
MODEL(int, toupper, upper)
