// Describes a picture in the made-up PIX format. It has five bugs, each marked BUG, and
// targets.txt lists their lines.
//
// A file is the line "PIX1", lines of "key: value", an empty line, and then chunks. A chunk is a
// four-letter tag, one byte of length, and that many bytes of data. Numbers in it are big-endian.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAG(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

enum { MAX_SIDE = 64, MAX_LINE = 128, PROFILE_HEADER = 6 };

struct picture {
  int width, height;
  uint8_t *pixels;
  int wiped;
};

static const char *const color_names[] = {"black", "red", "green", "blue", "white"};

static void reject(const char *reason) {
  fprintf(stderr, "pix: %s\n", reason);
  exit(1);
}

static uint32_t big_endian_32(const uint8_t *bytes) {
  return TAG(bytes[0], bytes[1], bytes[2], bytes[3]);
}

static int number_up_to(const char *text, long limit) {
  long number = strtol(text, NULL, 10);
  if (number < 1 || number > limit)
    reject("a number is out of range");
  return (int)number;
}

static void print_author(const char *name) {
  char credit[32] = "by ";
  strcat(credit, name); // BUG: a long name overflows the stack
  puts(credit);
}

static void print_levels(int maxval) {
  uint16_t levels = maxval + 1;
  int step = 1000000 / levels; // BUG: a maxval of 65535 wraps to no levels
  printf("%d levels, %d ppm apart\n", levels, step);
}

static void read_field(struct picture *picture, const char *key, const char *value) {
  if (strcmp(key, "width") == 0)
    picture->width = number_up_to(value, MAX_SIDE);
  else if (strcmp(key, "height") == 0)
    picture->height = number_up_to(value, MAX_SIDE);
  else if (strcmp(key, "maxval") == 0)
    print_levels(number_up_to(value, UINT16_MAX));
  else if (strcmp(key, "title") == 0)
    printf("\"%s\"\n", value);
  else if (strcmp(key, "photographer") == 0)
    print_author(value);
}

static void read_header(struct picture *picture, FILE *file) {
  char line[MAX_LINE];
  if (!fgets(line, sizeof line, file) || strcmp(line, "PIX1\n") != 0)
    reject("not a PIX file");
  while (fgets(line, sizeof line, file) && line[0] != '\n') {
    line[strcspn(line, "\n")] = '\0';
    char *colon = strchr(line, ':');
    if (!colon)
      reject("a field has no colon");
    *colon = '\0';
    read_field(picture, line, colon + 1 + strspn(colon + 1, " "));
  }
  if (!picture->width || !picture->height)
    reject("the width or the height is missing");
}

static void read_background(const uint8_t *data, size_t size) {
  if (size == 0 || data[0] > sizeof color_names / sizeof *color_names)
    reject("no such background color");
  const char *name = color_names[data[0]]; // BUG: the check above is off by one
  printf("on %s\n", name);
}

// A color profile: its own length in four bytes, a version, a count, and that many gamma values.
static void read_profile(const uint8_t *data, size_t size) {
  if (size < PROFILE_HEADER || big_endian_32(data) != size)
    reject("the profile's length is wrong");
  if (data[4] != 2)
    reject("the profile's version is unknown");
  unsigned total = 0;
  for (int i = 0; i < data[5]; i++)
    total += data[PROFILE_HEADER + i]; // BUG: the count can exceed the chunk
  printf("total gamma %u\n", total);
}

static void fill(struct picture *picture, uint8_t shade) {
  for (int i = 0; i < picture->width * picture->height; i++)
    picture->pixels[i] = shade; // BUG: a WIPE chunk may have freed the pixels
}

// Returns 0 at the end of the file.
static int read_chunk(struct picture *picture, FILE *file) {
  uint8_t head[5];
  if (fread(head, sizeof head, 1, file) != 1)
    return 0;
  size_t size = head[4];
  uint8_t *data = malloc(size);
  if (fread(data, 1, size, file) != size)
    reject("a chunk is cut short");

  switch (big_endian_32(head)) {
  case TAG('N', 'O', 'T', 'E'):
    printf("note: %.*s\n", (int)size, (const char *)data);
    break;
  case TAG('B', 'K', 'G', 'D'):
    read_background(data, size);
    break;
  case TAG('P', 'R', 'O', 'F'):
    read_profile(data, size);
    break;
  case TAG('F', 'I', 'L', 'L'):
    fill(picture, size ? data[0] : 0);
    break;
  case TAG('W', 'I', 'P', 'E'):
    if (!picture->wiped)
      free(picture->pixels);
    picture->wiped = 1;
    break;
  }
  free(data);
  return 1;
}

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
  if (!file)
    reject("cannot open the file");

  struct picture picture = {0};
  read_header(&picture, file);
  picture.pixels = calloc(picture.width, picture.height);
  int chunks = 0;
  while (read_chunk(&picture, file))
    chunks++;
  printf("%d by %d pixels, %d chunks\n", picture.width, picture.height, chunks);

  if (!picture.wiped)
    free(picture.pixels);
  fclose(file);
  return 0;
}
