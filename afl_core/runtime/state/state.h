// What a run changes, and the reset undoes.
#ifndef LEOFUZZ_RUNTIME_STATE_H
#define LEOFUZZ_RUNTIME_STATE_H

#include "../run/run.h"

// snapshot.c
void lf_snapshot_take(void);
bool lf_snapshot_restore(void); // false if a new worker would be faster

// hidden_state.c
void lf_hidden_state_init(void);
void lf_hidden_state_load_locale(void);

// heap.c
enum lf_family { LF_FROM_MALLOC, LF_FROM_NEW, LF_FROM_NEW_ARRAY };
#define LF_ANY_SIZE SIZE_MAX
void *lf_heap_allocate(size_t size, size_t alignment, enum lf_family family, bool zeroed);
void lf_heap_release(void *block, enum lf_family family, size_t size, const void *caller);
_Noreturn void lf_heap_crash_at(const void *address); // a bad access was about to happen
bool lf_heap_size(const void *block, size_t *size);   // false if it is no live block of ours
void lf_heap_account(int64_t bytes);                  // memory held outside the heap
void lf_heap_move(void *to, void *from, size_t size); // `from` is about to be released
void lf_heap_unlock(void);
void lf_heap_prepare_to_seal(void);  // until the seal, large blocks too lie where it covers them
uint8_t *lf_heap_seal(size_t *used); // what is allocated now belongs to the snapshot
void lf_heap_reset(void);

// malloc.c
void lf_malloc_init(void);

// mappings.c
bool lf_mappings_are_none(void);
void lf_mappings_reset(void);

// fake_stack.c
void lf_fake_stack_init(void);
void lf_fake_stack_reset(void);

// process_state.c
void lf_process_state_save(void);
bool lf_process_state_is_untouched(void);
void lf_process_state_restore(void);

// files.c
void lf_files_init(void);
bool lf_files_prepare(const uint8_t *input, size_t length); // with NULL, the input is not written
void lf_files_clean(void);
bool lf_files_are_untouched(void);
bool lf_files_restore(void);

#endif
