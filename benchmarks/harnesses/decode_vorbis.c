// Decodes the input as an Ogg Vorbis file.
#define STB_VORBIS_HEADER_ONLY
#include <stb_vorbis.c>

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int channels, sample_rate;
  short *samples;
  if (size <= INT_MAX &&
      stb_vorbis_decode_memory(data, (int)size, &channels, &sample_rate, &samples) >= 0)
    free(samples);
  return 0;
}
