// Decides what a run is worth: a place in the queue, an event, another try, or nothing.
#include <stdlib.h>

#include "engine.h"

// A signature is reported on its 1st, 2nd, 4th... crash, since the first input need not repeat in
// a fresh process. Once muted, the next report takes this many times the crashes so far.
enum { MUTED_BACK_OFF = 1000 };

static struct lf_event *report(struct lf_engine *engine, enum lf_event_kind kind,
                               const struct lf_job *job, struct lf_bytes input, bool has_feedback) {
  const struct lf_coverage *coverage = &engine->coverage;
  const struct lf_event event = {
      .kind = kind,
      .origin = job->origin,
      .parent = job->parent,
      .execs = engine->stats.execs,
      .time_ns = lf_now_ns(),
      .data = lf_duplicate(input.data, input.length),
      .length = input.length,
      .probes = has_feedback ? lf_duplicate(coverage->run->probes, coverage->probe_count) : NULL,
  };
  LF_APPEND(engine->events, engine->event_count, event);
  return &engine->events[engine->event_count - 1];
}

static void keep(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
                 const struct lf_result *result) {
  struct lf_corpus *corpus = &engine->corpus;
  const bool ran_well = result->outcome == LF_EXITED;
  const struct lf_seed seed = {
      .data = input.data,
      .length = input.length,
      .depth = job->parent < 0 ? 0 : corpus->entries[job->parent]->seed.depth + 1,
      .cost = lf_full_cost(result),
      .path = result->path,
  };
  if (engine->settings.counts_paths)
    lf_table_at(&engine->path_runs, seed.path);
  report(engine, LF_EVENT_SEED, job, input, ran_well)->seed = corpus->count;
  lf_corpus_add(corpus, &seed, ran_well ? &engine->coverage : NULL);
}

static bool is_due(struct lf_engine *engine, uint64_t signature) {
  const uint64_t count = ++*lf_table_at(&engine->crash_counts, signature);
  uint64_t *next_report = lf_table_at(&engine->crash_reports, signature);
  if (count < *next_report)
    return false;
  *next_report = 2 * count;
  return true;
}

void lf_engine_mute_crash(struct lf_engine *engine, uint64_t signature) {
  *lf_table_at(&engine->crash_reports, signature) =
      MUTED_BACK_OFF * *lf_table_at(&engine->crash_counts, signature);
}

void lf_engine_hear_crash(struct lf_engine *engine, uint64_t signature) {
  *lf_table_at(&engine->crash_reports, signature) = 0;
}

static void judge_unfinished(struct lf_engine *engine, const struct lf_job *job,
                             struct lf_bytes input, const struct lf_result *result,
                             struct lf_news news) {
  struct lf_job again = *job;
  again.had_news |= news.edges || news.probes;
  if (result->outcome == LF_OUT_OF_MEMORY) {
    engine->stats.out_of_memory++;
  } else if (job->allowance < LF_FULL_ALLOWANCE) {
    engine->stats.cut_short++;
    lf_retries_offer(engine, &again, input);
  } else {
    engine->stats.hangs++;
    if (again.had_news)
      report(engine, LF_EVENT_HANG, job, input, true);
  }
}

void lf_judge(struct lf_engine *engine, const struct lf_job *job, struct lf_bytes input,
              const struct lf_result *result, bool has_feedback) {
  const enum lf_ending ending = lf_ending_of(result->outcome);
  const struct lf_news news =
      has_feedback ? lf_coverage_merge(&engine->coverage, ending) : (struct lf_news){0};
  // Mutation has to start from something, even if the harness rejects every seed.
  const bool is_first = ending == LF_ENDED_REJECTED && engine->corpus.count == 0;
  if (job->always_keep || is_first || (ending == LF_ENDED_WELL && (news.edges || news.probes)))
    keep(engine, job, input, result);
  uint64_t *path_runs = lf_table_find(&engine->path_runs, result->path);
  if (path_runs)
    ++*path_runs;
  if (news.probes && (ending == LF_ENDED_EARLY || ending == LF_ENDED_REJECTED))
    report(engine, LF_EVENT_PROGRESS, job, input, true);
  if (ending == LF_ENDED_EARLY)
    judge_unfinished(engine, job, input, result, news);
  if (result->excess && (is_due(engine, result->excess) || news.probes))
    report(engine, LF_EVENT_EXCESS, job, input, false)->signature = result->excess;
  if (ending == LF_ENDED_WELL && result->signature &&
      (is_due(engine, result->signature) || news.probes))
    report(engine, LF_EVENT_EXIT, job, input, false)->signature = result->signature;
  if (ending == LF_ENDED_IN_CRASH) {
    engine->stats.crashes++;
    // The optimiser may have given two lines one address, and so one signature.
    if (is_due(engine, result->signature) || news.probes || news.untrodden)
      report(engine, LF_EVENT_CRASH, job, input, has_feedback)->signature = result->signature;
  }
}

static void free_event(struct lf_event *event) {
  free(event->data);
  free(event->probes);
}

void lf_judge_free(struct lf_engine *engine) {
  for (size_t index = 0; index < engine->event_count; index++)
    free_event(&engine->events[index]);
  free(engine->events);
  engine->events = NULL;
  engine->event_count = engine->events_taken = engine->events_checked = 0;
}

const struct lf_event *lf_engine_take_event(struct lf_engine *engine) {
  if (engine->events_taken < engine->event_count)
    return &engine->events[engine->events_taken++];
  lf_judge_free(engine);
  return NULL;
}
