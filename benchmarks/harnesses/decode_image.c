// Decodes the input as an image of any format, and as an animated GIF.
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

enum { MOST_PIXELS = 1 << 20 }; // larger images would take most of any fuzzer's time

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int width, height, frames, channels, *delays = NULL;
  if (size > INT_MAX || !stbi_info_from_memory(data, (int)size, &width, &height, &channels) ||
      llabs((long long)width * height) > MOST_PIXELS)
    return 0;
  free(stbi_load_from_memory(data, (int)size, &width, &height, &channels, 4));
  uint8_t *pixels =
      stbi_load_gif_from_memory(data, (int)size, &delays, &width, &height, &frames, &channels, 4);
  if (pixels)
    free(delays);
  free(pixels);
  return 0;
}
