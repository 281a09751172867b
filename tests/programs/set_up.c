// Does a costly set-up, which adds a line to LOG, before it reads its input in the way that its
// first argument names. Each run checks that it starts from what the set-up left.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { ENTRIES = 1 << 20 };

static const char *way;
static unsigned *table;
static int constructed, signalled;
static volatile int sink;

static int is(const char *word) { return strcmp(way, word) == 0; }
static void on_signal(int number) { signalled++; }
static void *idle(void *unused) { return NULL; }

__attribute__((constructor)) static void construct(void) {
  FILE *log = fopen(getenv("LOG"), "a");
  fputc('\n', log); // early
  fclose(log);
  table = malloc(ENTRIES * sizeof *table);
  for (unsigned index = 0; index < ENTRIES / 8; index++)
    table[8 * index] = index * 2654435761u;
  constructed++;
}

static void read_input(char *in, size_t room, const char *path) {
  struct stat status;
  if (is("stdin")) {
    fread(in, 1, room, stdin);
  } else if (is("stat")) {
    stat(path, &status);
    read(open(path, O_RDONLY), in, status.st_size < room ? status.st_size : room);
  } else if (is("mmap")) {
    const int file = open(path, O_RDONLY);
    const char *mapped = mmap(NULL, room, PROT_READ, MAP_PRIVATE, file, 0);
    if (lseek(file, 0, SEEK_END) > 0)
      memcpy(in, mapped, room);
  } else {
    fread(in, 1, room, fopen(path, "rb"));
  }
}

int main(int argc, char **argv) {
  char in[16] = {0}, local[8] = "local", letter = 0;
  pthread_key_t key;
  pthread_t thread;
  way = argv[1];
  char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *small = strdup("small");
  const int settings = open("settings", O_RDONLY);
  read(settings, &letter, 1);
  signal(SIGUSR1, on_signal);
  pthread_key_create(&key, NULL);
  pthread_setspecific(key, small);
  if (is("thread") && pthread_create(&thread, NULL, idle, NULL) == 0)
    pthread_join(thread, NULL);
  if (is("write"))
    fclose(fopen("made", "w"));
  char temporary[512];
  snprintf(temporary, sizeof temporary, "%s/made", getenv("TMPDIR"));
  if (is("temporary") && open(temporary, O_CREAT | O_EXCL | O_WRONLY, 0600) < 0)
    abort();
  const pid_t process = getpid();

  read_input(in, sizeof in - 1, argv[2]);

  if (constructed++ != 1 || table[8]++ != 2654435761u || page[9]++ || small[0]++ != 's' ||
      local[0]++ != 'l' || read(settings, &letter, 1) != 1 || letter != 'b' || raise(SIGUSR1) ||
      signalled != 1 || pthread_getspecific(key) != small || (is("write") && unlink("made")))
    abort(); // stale
  if (is("pid") && process != getpid())
    sink = 1;
  pthread_setspecific(key, NULL);
  signal(SIGUSR1, SIG_DFL);
  munmap(page, 4096);
  if (memcmp(in, "LEO!", 4) == 0) {
    if (in[4] == 't')
      sink = table[ENTRIES + sink]; // past the table
    if (in[4] == 'l')
      sink = local[8 + sink]; // past the local
  }
  free(table);
  return 0;
}
