// Labels across calls: see struct lf_calls.
#include "tracer.h"

_Thread_local struct lf_calls lf_calls;

// At the start of a function. Its first `count` arguments then have their labels, or 0.
struct lf_calls *leofuzz_trace_enter(uint64_t self, uint64_t count) {
  struct lf_calls *calls = &lf_calls;
  if (calls->callee != self)
    calls->count = 0;
  for (uint64_t each = calls->count; each < count; ++each)
    calls->arguments[each] = 0;
  calls->callee = 0;
  return calls;
}

// After a call that passed labels to what may be code without tracing.
void leofuzz_trace_returned(void) {
  if (lf_calls.callee)
    leofuzz_trace_unmodelled();
  lf_calls.callee = 0;
}

// For a structure that was passed by value.
void leofuzz_trace_copy(const void *copy, const void *original, uint64_t size) {
  if (original)
    lf_shadow_move(copy, original, size);
  else
    lf_shadow_clear(copy, size);
}

// As the x86-64 ABI lays it out.
struct lf_va_list {
  uint32_t next_register, next_vector;
  const uint8_t *stack, *registers;
};

// Labels the memory that va_arg will read. The caller has listed only integers and pointers, so
// those on the stack are misplaced, and then found stale, if anything else is passed there.
void leofuzz_trace_variadic(const struct lf_va_list *list, uint64_t fixed) {
  enum { SLOT = 8, INTEGER_AREA = 6 * SLOT, SAVE_AREA = INTEGER_AREA + 8 * 16 };
  lf_shadow_clear(list->registers, SAVE_AREA);
  for (uint64_t each = fixed, at = list->next_register; each < lf_calls.count; ++each, at += SLOT) {
    const uint8_t *slot =
        at < INTEGER_AREA ? list->registers + at : list->stack + at - INTEGER_AREA;
    const lf_label label = lf_calls.arguments[each];
    lf_shadow_clear(slot, SLOT);
    lf_shadow_store(slot, (lf_record_of(label)->bits + 7) / 8, label);
  }
}

struct lf_frame lf_enter(uint64_t self) {
  struct lf_frame frame = {.self = self, .site = lf_calls.site};
  // A library may call a model in the midst of the program's call of something else.
  if (lf_calls.callee != self)
    return frame;
  leofuzz_trace_enter(self, LF_COUNT(frame.labels));
  for (size_t each = 0; each < LF_COUNT(frame.labels); ++each)
    frame.labels[each] = lf_calls.arguments[each];
  return frame;
}

void lf_leave(const struct lf_frame *frame, lf_term result) {
  lf_calls.returner = frame->self;
  lf_calls.result = lf_label_of(result);
}
