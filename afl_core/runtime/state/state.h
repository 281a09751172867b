// What a run changes, and the reset undoes.
#ifndef LEOFUZZ_RUNTIME_STATE_H
#define LEOFUZZ_RUNTIME_STATE_H

#include "../run/run.h"

enum { LF_COPIED_BYTES_PER_FUEL = 16 };

typedef void lf_span_visitor(uint8_t *start, size_t size);

// snapshot.c
void lf_snapshot_take(void);
bool lf_snapshot_restore(void);               // false if a new worker would be faster
uint64_t lf_snapshot_cost(void);              // of restoring it, in fuel
uint64_t lf_snapshot_cost_of_new_pages(void); // those first touched since it was taken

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
void lf_heap_set_site(void *block, uint16_t site);    // a hash of the calls that made it
bool lf_heap_site(const void *block, uint16_t *site); // false if it is no small live block
bool lf_heap_is_readable(const void *address); // it lies in a live block, and not a large one
void lf_heap_account(int64_t bytes);           // memory held outside the heap
void lf_heap_move(void *to, void *from, size_t size); // `from` is about to be released
void lf_heap_unlock(void);
void lf_heap_prepare_to_seal(void);  // until the seal, large blocks too lie where it covers them
uint8_t *lf_heap_seal(size_t *used); // what is allocated now belongs to the snapshot
void lf_heap_reset(void);

// objects.c; the caller checks for LF_WATCHES_OBJECTS
void lf_objects_note_allocation(void *block);
void lf_objects_note_release(const void *block, const void *moved, const void *caller);
void lf_objects_note_pointer(unsigned variable, uintptr_t value, const uintptr_t *cell);
void lf_objects_note_use(uintptr_t address);
void lf_objects_note_arrival(void);

// malloc.c
void lf_malloc_init(void);

// mappings.c
bool lf_mappings_are_none(void);
void lf_mappings_add(void *start, size_t size, int protection, int flags);
void lf_mappings_forget(void *start, size_t size);
bool lf_mappings_seal(void); // those made so far stay; false if no snapshot can hold them
void lf_mappings_visit_sealed(lf_span_visitor *visit); // the writable ones
bool lf_mappings_reset(void);                          // false if a sealed one is gone

// stack.c
void lf_stack_clear(void);
bool lf_stack_save(const uint8_t *high); // from the caller's frame up to there
void lf_stack_restore(void);             // the caller's frame must lie above that
uint64_t lf_stack_cost(void);

// descriptors.c
bool lf_descriptors_seal(void); // closes the program's; false if one could not be opened again
void lf_descriptors_reopen(void);

// fake_stack.c
void lf_fake_stack_init(void);
void lf_fake_stack_reset(void);
void lf_fake_stack_visit_live(lf_span_visitor *visit);

// process_state.c
void lf_process_state_save(void);
bool lf_process_state_is_untouched(void);
bool lf_process_state_has_timers(void);
void lf_process_state_restore(void);
void lf_process_state_restore_mask(void); // of signals, alone
void lf_process_state_restore_keys(void); // after the snapshot, which has the keys themselves

// files.c
void lf_files_init(void);
bool lf_files_prepare(const uint8_t *input, size_t length); // with NULL, the input is not written
void lf_files_clean(void);
bool lf_files_are_untouched(void);
bool lf_files_have_changes(void); // in the view
void lf_files_note_pause(void);
bool lf_files_restore(void);

#endif
