#include "feedback.h"

// A signature is reported on its 1st, 2nd, 4th... crash, since the first input need not repeat in
// a fresh process. Once muted, the next report takes this many times the crashes so far.
enum { MUTED_BACK_OFF = 1000 };
enum { MOST_DETAILS = 32 }; // of one near miss, since each takes a fresh process; a guess

static struct lf_event *report(struct lf_state *state, enum lf_event_kind kind,
                               const struct lf_run *run, bool with_probes) {
  const struct lf_coverage *coverage = &state->coverage;
  const struct lf_event event = {
      .kind = kind,
      .origin = run->config->origin,
      .parent = run->config->parent,
      .execs = state->stats.execs,
      .time_ns = lf_now_ns(),
      .data = lf_duplicate(run->input.data, run->input.length),
      .length = run->input.length,
      .probes = with_probes ? lf_duplicate(coverage->run->probes, coverage->probe_count) : NULL,
  };
  LF_APPEND(state->events.items, state->events.count, event);
  return &state->events.items[state->events.count - 1];
}

static void keep(struct lf_feedback *feedback, const struct lf_run *run) {
  struct lf_state *state = feedback->state;
  const int32_t parent = run->config->parent;
  const bool ran_well = run->result.outcome == LF_EXITED;
  const struct lf_seed seed = {
      .data = run->input.data,
      .length = run->input.length,
      .depth = parent < 0 ? 0 : lf_corpus_seed(&state->corpus, parent)->depth + 1,
      .cost = lf_full_cost(&run->result),
      .path = run->result.path,
      .exit_status = run->result.exit_status,
  };
  if (state->settings.counts_paths)
    lf_table_at(&feedback->path_runs, seed.path);
  report(state, LF_EVENT_SEED, run, ran_well)->seed = state->corpus.count;
  lf_corpus_add(&state->corpus, &seed, ran_well ? &state->coverage : NULL);
}

// Counts a fault, and says whether this one is to be reported.
static bool count_fault(struct lf_feedback *feedback, uint64_t signature) {
  const uint64_t count = ++*lf_table_at(&feedback->crash_counts, signature);
  uint64_t *next_report = lf_table_at(&feedback->next_reports, signature);
  if (count < *next_report)
    return false;
  *next_report = 2 * count;
  return true;
}

static bool has_new_detail(struct lf_feedback *feedback, const struct lf_result *result) {
  uint64_t *reported = lf_table_find(&feedback->near_misses, result->signature);
  if (!reported || *reported == MOST_DETAILS ||
      (*lf_table_at(&feedback->details, lf_mix(result->signature, result->detail)))++)
    return false;
  ++*reported;
  return true;
}

// Most mutants of a near miss repeat it. Counted with other crashes, they would hide those.
static bool count_crash(struct lf_feedback *feedback, const struct lf_run *run) {
  const uint64_t signature = run->result.signature;
  const bool is_repeat =
      run->config->origin == LF_FROM_NEAR_MISS && lf_table_find(&feedback->near_misses, signature);
  const bool is_due = count_fault(feedback, is_repeat ? ~signature : signature);
  return has_new_detail(feedback, &run->result) || is_due;
}

static void note_unfinished(struct lf_state *state, const struct lf_run *run, bool had_news) {
  if (run->result.outcome == LF_OUT_OF_MEMORY) {
    state->stats.out_of_memory++;
  } else if (lf_was_cut_short(run)) {
    state->stats.cut_short++;
  } else {
    state->stats.hangs++;
    if (had_news)
      report(state, LF_EVENT_HANG, run, true);
  }
}

static void report_faults(struct lf_feedback *feedback, const struct lf_run *run,
                          struct lf_news news) {
  struct lf_state *state = feedback->state;
  const struct lf_result *result = &run->result;
  if (result->excess && (count_fault(feedback, result->excess) || news.probes))
    report(state, LF_EVENT_EXCESS, run, false)->signature = result->excess;
  if (result->outcome == LF_EXITED && result->signature &&
      (count_fault(feedback, result->signature) || news.probes))
    report(state, LF_EVENT_EXIT, run, false)->signature = result->signature;
  if (result->outcome == LF_CRASHED) {
    state->stats.crashes++;
    // The optimiser may have given two lines one address, and so one signature.
    if (count_crash(feedback, run) || news.probes || news.virgin_edge)
      report(state, LF_EVENT_CRASH, run, run->has_maps)->signature = result->signature;
  }
}

bool lf_feedback_evaluate(struct lf_feedback *feedback, const struct lf_run *run) {
  struct lf_state *state = feedback->state;
  const enum lf_ending ending = lf_ending_of(run->result.outcome);
  const struct lf_news news =
      run->has_maps ? lf_coverage_merge(&state->coverage, ending) : (struct lf_news){0};
  const bool is_new = news.edges || news.probes, had_news = is_new || run->config->had_news;
  // Mutation has to start from something, even if the harness rejects every seed.
  const bool is_first = ending == LF_ENDED_REJECTED && state->corpus.count == 0;
  if (run->config->always_keep || is_first || (ending == LF_ENDED_WELL && is_new))
    keep(feedback, run);
  uint64_t *path_runs = lf_table_find(&feedback->path_runs, run->result.path);
  if (path_runs)
    ++*path_runs;
  if (news.probes && (ending == LF_ENDED_EARLY || ending == LF_ENDED_REJECTED))
    report(state, LF_EVENT_PROGRESS, run, true);
  if (ending == LF_ENDED_EARLY)
    note_unfinished(state, run, had_news);
  report_faults(feedback, run, news);
  return had_news;
}

void lf_feedback_mute(struct lf_feedback *feedback, uint64_t signature) {
  *lf_table_at(&feedback->next_reports, signature) =
      MUTED_BACK_OFF * *lf_table_at(&feedback->crash_counts, signature);
}

void lf_feedback_unmute(struct lf_feedback *feedback, uint64_t signature) {
  *lf_table_at(&feedback->next_reports, signature) = 0;
}

void lf_feedback_note_near_miss(struct lf_feedback *feedback, uint64_t signature) {
  lf_table_at(&feedback->near_misses, signature);
}

uint64_t lf_feedback_path_runs(const struct lf_feedback *feedback, uint64_t path) {
  const uint64_t *runs = lf_table_find(&feedback->path_runs, path);
  return runs ? *runs : 0;
}

void lf_feedback_free(struct lf_feedback *feedback) {
  lf_table_free(&feedback->crash_counts);
  lf_table_free(&feedback->next_reports);
  lf_table_free(&feedback->near_misses);
  lf_table_free(&feedback->details);
  lf_table_free(&feedback->path_runs);
}
