// The engine's interface. leofuzz/_engine/engine.py gives this file to cffi, less its # lines.
//
// The engine mutates, runs and keeps what is new. Which seed gets how many runs is the caller's
// decision. What the engine finds comes out as events.
//
// Each layer uses only those above it in this list:
//
//   core/     what the campaign knows: corpus, coverage, events, and the feedback that adds to them
//   text/     reads text into fragments, and mutates those
//   binary/   keeps a binary input's lengths and streams true, and mutates its records
//   exec/     the program's server, batches and the executors; only this layer sees protocol.h
//   run/      runs batches within the budget, and hands each result to the feedback
//   upkeep/   work between batches that needs runs of its own: retries, checks, calibration
//   stages/   the ways of making inputs; stage.h says how to add one
//   engine.c  the calls below that belong to no stage
#ifndef LEOFUZZ_API_H
#define LEOFUZZ_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

enum lf_executor_choice { LF_EXECUTOR_AUTO, LF_EXECUTOR_IN_PROCESS, LF_EXECUTOR_FORK };

// Everything pointed at must outlive the engine.
struct lf_program {
  const char *path;
  char *const *argv;
  char *const *envp;
  const char *working_folder;
  const char *scratch_folder; // holds its input and what it writes; emptied before each run
  const char *log_path;       // gets what it prints while it starts
};

// What pursuit does beside watching a step's own values.
struct lf_pursuit_settings {
  bool slices, objects, contexts, pumping, trimming;
};

// The kinds of text mutators. These are bits, so that each can be ablated.
enum lf_text_part {
  LF_TEXT_FRAGMENTS = 1,
  LF_TEXT_LITERALS = 2,
  LF_TEXT_REPEATS = 4,
  LF_TEXT_KEYWORDS = 8,
  LF_TEXT_ACCEPTED = 16 // no mutators, but a preference for what the program accepts
};

// Likewise for binary inputs.
enum lf_binary_part {
  LF_BINARY_LENGTHS = 1,
  LF_BINARY_RECORDS = 2,
  LF_BINARY_CHECKSUMS = 4,
  LF_BINARY_STREAMS = 8
};

struct lf_settings {
  struct lf_program fuzzed;
  struct lf_program comparing; // logs comparisons; started when first needed
  const char *input_name;
  bool input_is_stdin;
  enum lf_executor_choice executor;
  uint64_t random_seed;
  uint64_t memory_limit_bytes;
  uint32_t time_limit_ms;
  bool shorten_time_limit; // give most runs less time, going by the seeds
  bool counts_paths;       // see lf_engine_path_runs
  uint32_t longest_input_bytes;
  uint32_t text_parts, binary_parts;
  struct lf_pursuit_settings pursuit;
  int stop_fd; // the engine stops once this is readable; -1 for none
};

enum lf_fallback {
  LF_NO_FALLBACK,
  LF_FALLBACK_THREADS,
  LF_FALLBACK_FORK,
  LF_FALLBACK_LIBRARY,
  LF_FALLBACK_PROCESS,
  LF_FALLBACK_MISMATCH,
  LF_FALLBACK_FALSE_CRASHES
};

struct lf_stats {
  uint64_t execs;
  uint64_t fuel;                                     // that they cost, retries aside
  uint64_t crashes, cut_short, hangs, out_of_memory; // runs, not distinct ones
  uint64_t mutator_failures; // batches in which a harness's own mutator crashed or hung
  uint32_t edge_count, edges_found, edges_unstable;
  uint32_t probe_count;
  uint32_t seed_count, favoured_count;
  bool in_process;
  enum lf_fallback fallback_reason; // from in-process runs; acted on only by LF_EXECUTOR_AUTO
  bool stopped;                     // by the budget, the deadline, stop_fd or an error
};

struct lf_seed {
  uint8_t *data;
  uint32_t length;
  uint32_t depth;      // generations from an imported input
  uint32_t edge_count; // that its run covers
  uint64_t cost;       // of its run, in about one unit an instruction
  uint64_t path;       // a hash, if paths are counted
  uint8_t exit_status;
  bool favoured; // as of the last lf_engine_choose_favoured
};

enum lf_event_kind {
  LF_EVENT_SEED,    // joined the queue
  LF_EVENT_CRASH,   // may be a new one
  LF_EVENT_HANG,    // used up the whole time limit, on a new path
  LF_EVENT_EXCESS,  // an allocation met the memory limit, perhaps at a new place
  LF_EVENT_EXIT,    // a harness called exit, perhaps at a new place
  LF_EVENT_PROGRESS // passed a new probe, but did not finish or was rejected
};

enum lf_origin {
  LF_FROM_IMPORT,
  LF_FROM_HAVOC,
  LF_FROM_COMPARE,
  LF_FROM_DETERMINISTIC,
  LF_FROM_TRIM,
  LF_FROM_PURSUIT,
  LF_FROM_NEAR_MISS,
  LF_FROM_TEXT,
  LF_FROM_LENGTHS,
  LF_FROM_UNPACK,
  LF_FROM_GENERATOR,
  LF_FROM_CALLER // and up, for the caller's own stages; this stays last
};

struct lf_event {
  enum lf_event_kind kind;
  enum lf_origin origin;
  int32_t parent;     // a seed's id, or -1
  uint32_t seed;      // LF_EVENT_SEED: its id
  uint64_t signature; // of a crash, an excess or an exit: its place and callers
  uint64_t execs, time_ns;
  uint8_t *data;
  uint32_t length;
  uint8_t *probes; // a byte for each, or NULL if they are unknown
};

// How the run of an input from the caller ended.
enum lf_exit_kind { LF_NOT_RUN, LF_RAN_WELL, LF_RAN_INTO_CRASH, LF_RAN_TOO_LONG, LF_RAN_TOO_LARGE };

// What an input from outside is.
enum lf_import_kind {
  LF_IMPORT_SEED,      // the user's; it shows how much a run usually needs
  LF_IMPORT_READ_BACK, // likewise, but it joins the queue whatever its run shows, uncounted
  LF_IMPORT_SHARED     // another worker's or fuzzer's find
};

struct lf_run_result {
  enum lf_exit_kind exit_kind;
  uint64_t signature, excess; // of a crash, and of an allocation that met the memory limit; or 0
  uint64_t cost;
  const uint8_t *probes; // valid until the next call
  uint64_t detail;       // of a crash: a hash of its outer frames and its kind
  bool ends_process;     // its crash cannot be undone, so the next run needs a new process
};

// One of the inputs that a pursuit holds.
struct lf_pursued_input {
  const uint8_t *data; // valid until the next call; NULL past the last
  uint32_t length;
  uint32_t seed;     // the id of the one in the queue that it is, or descends from
  bool holds_record; // for something that is watched; else it is kept for its edges or its crash
};

// What an output of a generator has shown that no earlier one had.
struct lf_generated_news {
  bool has_new_edge;
  bool is_new_at_step; // an edge or a feature, among those that passed the probe
  int32_t record;      // the most telling one that it has beaten there, or -1
};

enum lf_unpacking {
  LF_UNPACKED_IN_PLACE, // the seed has changed
  LF_UNPACKED_BESIDE,   // the result has run as a mutant, or cannot be made
  LF_UNPACK_AGAIN       // likewise, but the lengths around the stream could not be learnt yet
};

struct lf_engine;

struct lf_engine *lf_engine_new(const struct lf_settings *settings);
void lf_engine_free(struct lf_engine *engine);
// Replaces the limits, of which a new engine has none: on `execs` in all, and on CLOCK_MONOTONIC.
// UINT64_MAX is no limit. An engine that one of them has stopped goes on where it was. The program
// is ended at a deadline, and started again by the next run.
void lf_engine_set_budget(struct lf_engine *engine, uint64_t exec_budget, uint64_t deadline_ns);

// NULL, or why the engine cannot go on.
const char *lf_engine_error(const struct lf_engine *engine);
const struct lf_stats *lf_engine_stats(const struct lf_engine *engine);
const struct lf_seed *lf_engine_seed(const struct lf_engine *engine, uint32_t id);
// The ids of the favoured seeds, `favoured_count` of them.
const uint32_t *lf_engine_favoured(const struct lf_engine *engine);
// Copies the first path that the program was not allowed to write, or an empty text.
void lf_engine_refused_path(const struct lf_engine *engine, char *path, size_t size);
// How many runs have taken a seed's path since it was queued; 0 without `counts_paths`.
uint64_t lf_engine_path_runs(const struct lf_engine *engine, uint32_t id);
// The oldest event not yet taken, or NULL. Valid until the next call.
const struct lf_event *lf_engine_take_event(struct lf_engine *engine);

void lf_engine_add_token(struct lf_engine *engine, const uint8_t *bytes, uint32_t length,
                         bool from_user);
// For the text mutators. A list has a space after each word. One holds the words of one of the
// program's tables or functions; the other those that lead to the target at hand, the nearest
// first.
void lf_engine_add_words(struct lf_engine *engine, const uint8_t *list, uint32_t length);
void lf_engine_set_target_words(struct lf_engine *engine, const uint8_t *list, uint32_t length);
// Text to take fragments from, which is never run.
void lf_engine_add_sample(struct lf_engine *engine, const uint8_t *text, uint32_t length);
// A harness's first run to pass this probe is reported only if it does so from a cold start too.
void lf_engine_mark_target(struct lf_engine *engine, uint32_t probe);
// `parent` is the seed that the input was made from, or -1.
enum lf_exit_kind lf_engine_import(struct lf_engine *engine, const uint8_t *data, uint32_t length,
                                   enum lf_import_kind kind, int32_t parent);

// Has a new engine start its runs as another of the same program does by now: warm or cold.
void lf_engine_start_like(struct lf_engine *engine, const struct lf_engine *model);
// Runs an input with this much fuel, outside the budget. Nothing is kept or reported.
struct lf_run_result lf_engine_run_once(struct lf_engine *engine, const uint8_t *data,
                                        uint32_t length, uint64_t fuel);

// Gives all later runs these arguments after argv[0], each with its 0. False if they are too long.
// It is for an engine that does nothing but lf_engine_run_once.
bool lf_engine_set_arguments(struct lf_engine *engine, const char *words, uint32_t length);
// The last run's `struct lf_comparison`s, if the fuzzed program is one that logs them.
const void *lf_engine_comparisons(const struct lf_engine *engine, uint32_t *count);

// False if the last choice stands.
bool lf_engine_choose_favoured(struct lf_engine *engine);
// Crashes with this signature are understood, and are reported far less often from now on.
void lf_engine_mute_crash(struct lf_engine *engine, uint64_t signature);
// The next crash with this signature is reported.
void lf_engine_unmute_crash(struct lf_engine *engine, uint64_t signature);
// Crashes with this signature are near misses: each with a new detail is reported, muted or not.
void lf_engine_note_near_miss(struct lf_engine *engine, uint64_t signature);
// Compares in-process runs with forked ones now. The engine also does so as it goes.
void lf_engine_check_executor(struct lf_engine *engine);

// The stages.

// A seed's length with as many zeros added as leave its path alone.
uint32_t lf_engine_padded_length(struct lf_engine *engine, uint32_t id);
// Runs what the caller has made of a seed, like any mutant of that seed.
void lf_engine_try_input(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                         uint32_t length, enum lf_origin origin);

// Shortens a seed while its path stays the same. True if it changed.
bool lf_engine_trim(struct lf_engine *engine, uint32_t id);
// Replaces a seed's compressed stream, from `start` to `end`, with its stored form.
enum lf_unpacking lf_engine_unpack(struct lf_engine *engine, uint32_t id, uint32_t start,
                                   uint32_t end, const uint8_t *stored, uint32_t length);
void lf_engine_havoc(struct lf_engine *engine, uint32_t id, uint32_t runs);
// One batch of havoc on an input that was made from the seed `id`, and whose run has this cost.
void lf_engine_mutate_near_miss(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                                uint32_t length, uint64_t cost, uint32_t runs);
// Whether the program reads text, this seed is some, and its run ends as a good input's does.
// The first call has the text mutators copy the user's seeds, so it should come before trimming.
bool lf_engine_is_accepted_text(struct lf_engine *engine, uint32_t id);
// One batch of at most `runs` from the text mutators alone. A seed of the user's first gets a sweep
// of literals: true if this was a part of that.
bool lf_engine_mutate_text(struct lf_engine *engine, uint32_t id, uint32_t runs);
// AFL's deterministic stages. lf_engine_deterministic tries the next edits; false once there are no
// more.
void lf_engine_start_deterministic(struct lf_engine *engine, uint32_t id);
bool lf_engine_deterministic(struct lf_engine *engine, uint32_t runs);
// Comparison feedback: finds edits that may turn a seed's comparisons, first those in
// `guard_blocks`, which is sorted. Returns how many are worth trying, at most `runs`.
uint32_t lf_engine_find_edits(struct lf_engine *engine, uint32_t id, uint32_t runs,
                              const uint32_t *guard_blocks, uint32_t guard_count);
// Likewise for an input that was made from the seed `id`. It may crash.
uint32_t lf_engine_find_input_edits(struct lf_engine *engine, uint32_t id, const uint8_t *data,
                                    uint32_t length, uint32_t runs, const uint32_t *guard_blocks,
                                    uint32_t guard_count);
// Tries the next of them.
void lf_engine_try_edits(struct lf_engine *engine, uint32_t runs);
// A pursuit searches among the inputs that pass one probe. This one is `seed`, or was made from it.
void lf_engine_offer_pursuit_seed(struct lf_engine *engine, uint32_t probe, const uint8_t *data,
                                  uint32_t length, uint32_t seed);
// Spends about this much fuel. False if no input that was offered has passed the probe.
bool lf_engine_pursue(struct lf_engine *engine, uint32_t probe, uint64_t fuel);
// lf_engine_try_edits, and the pursuit keeps the inputs that add something for it.
void lf_engine_pursue_edits(struct lf_engine *engine, uint32_t probe, uint32_t runs);
void lf_engine_drop_pursuit(struct lf_engine *engine, uint32_t probe);
struct lf_pursued_input lf_engine_pursued_input(struct lf_engine *engine, uint32_t probe,
                                                uint32_t index);
// Runs it while watching what a pursuit of `probe` would; -1 is none.
struct lf_generated_news lf_engine_try_generated(struct lf_engine *engine, const uint8_t *data,
                                                 uint32_t length, int32_t probe);
void lf_engine_forget_generated(struct lf_engine *engine, uint32_t probe);
#pragma GCC visibility pop

#endif
