// Hit-count buckets, and the check for new coverage that follows every run.
#ifndef LEOFUZZ_NOVELTY_H
#define LEOFUZZ_NOVELTY_H

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "results.h"

// Maps are aligned to this, and readable and zero up to the next multiple of it.
enum { LF_VECTOR_BYTES = 32 };

// One bit each for 1, 2, 3, 4-7, 8-15, 16-31, 32-127 and 128 or more hits.
static const uint8_t lf_bucket_below_16[16] = {0,  1,  2,  4,  8,  8,  8,  8,
                                               16, 16, 16, 16, 16, 16, 16, 16};
static const uint8_t lf_bucket_of_sixteens[16] = {0,   32,  64,  64,  64,  64,  64,  64,
                                                  128, 128, 128, 128, 128, 128, 128, 128};

static inline uint8_t lf_bucket(uint8_t hits) {
  return hits < 16 ? lf_bucket_below_16[hits] : lf_bucket_of_sixteens[hits >> 4];
}

static inline bool lf_has_news_scalar(const uint8_t *hits, const uint8_t *seen, size_t count) {
  for (size_t index = 0; index < count; index++)
    if (hits[index] && (lf_bucket(hits[index]) & ~seen[index]))
      return true;
  return false;
}

__attribute__((target("avx2"))) static inline bool
lf_has_news_avx2(const uint8_t *hits, const uint8_t *seen, size_t count) {
  const __m256i small =
      _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)lf_bucket_below_16));
  const __m256i large =
      _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)lf_bucket_of_sixteens));
  for (size_t index = 0; index < count; index += LF_VECTOR_BYTES) {
    const __m256i counts = _mm256_load_si256((const __m256i *)(hits + index));
    if (_mm256_testz_si256(counts, counts))
      continue;
    const __m256i sixteens = _mm256_and_si256(_mm256_srli_epi16(counts, 4), _mm256_set1_epi8(15));
    const __m256i buckets =
        _mm256_blendv_epi8(_mm256_shuffle_epi8(large, sixteens), _mm256_shuffle_epi8(small, counts),
                           _mm256_cmpeq_epi8(sixteens, _mm256_setzero_si256()));
    if (!_mm256_testc_si256(_mm256_load_si256((const __m256i *)(seen + index)), buckets))
      return true;
  }
  return false;
}

// Whether some counter is in a bucket that `seen` lacks.
static inline bool lf_has_news(const uint8_t *hits, const uint8_t *seen, size_t count) {
  return __builtin_cpu_supports("avx2") ? lf_has_news_avx2(hits, seen, count)
                                        : lf_has_news_scalar(hits, seen, count);
}

static inline void lf_clear_extremes(struct lf_watched *watched) {
  for (unsigned index = 0; index < LF_EXTREMES; index++)
    watched->extremes[index] = INT64_MIN;
}

static inline bool lf_beats(const struct lf_watched *run, const struct lf_watched *records) {
  for (unsigned index = 0; index < LF_EXTREMES; index++)
    if (run->extremes[index] > records->extremes[index])
      return true;
  return lf_has_news(run->features, records->features, LF_FEATURES);
}

#endif
