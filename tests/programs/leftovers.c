// Leaves behind the kind of state that its input names, after checking that none is there.
#define _GNU_SOURCE
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fenv.h>
#include <getopt.h>
#include <iconv.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int argument_count;
static char **arguments;
static int constructed, handlers_run;

__attribute__((constructor)) static void construct(void) { constructed++; }
__attribute__((destructor)) static void destruct(void) { CHECK(constructed-- == 1); }

int initialised = 7;
static char zeroed[100];
static char huge[8 << 20];
static __thread int thread_local_value = 3;

static void globals(void) {
  static int calls;
  CHECK(initialised++ == 7 && zeroed[99]++ == 0 && calls++ == 0 && constructed == 1);
}
static void large_globals(void) {
  for (size_t at = 0; at < sizeof huge; at += 1 << 20)
    CHECK(huge[at + 5]++ == 0);
}
static void thread_locals(void) { CHECK(thread_local_value++ == 3); }

static void *volatile sink;
static void heap(void) {
  char *zeros = sink = calloc(1, 9000), *large = sink = calloc(1, 5 << 20);
  CHECK(zeros[8999]++ == 0 && large[4 << 20]++ == 0);
  large = sink = realloc(large, 9 << 20);
  CHECK(large[4 << 20] == 1);
  sink = strdup("leak");
  sink = realloc(malloc(3), 5000);
  sink = aligned_alloc(4096, 4096);
  CHECK((size_t)sink % 4096 == 0 && asprintf(&zeros, "%d", 1) == 1);
  free(realpath("/", NULL));
}
static void heap_churn(void) { // more than the quarantine holds
  for (int turn = 0; turn < 400; turn++) {
    char *block = sink = calloc(1, 1000000);
    CHECK(block[999999]++ == 0);
    free(block);
  }
}

static void streams(void) {
  FILE *file = fopen("/dev/null", "r");
  CHECK(file && fileno(file) == 3 && tmpfile());
}
static void descriptors(void) {
  CHECK(open("/dev/null", O_RDONLY) == 3 && fcntl(500, F_GETFD) == -1 && dup2(3, 500) == 500);
}
static void directories(void) { CHECK(dirfd(opendir("/")) == 3); }
static void mappings(void) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  char *place = (char *)0x200000000000;
  CHECK(mmap(place, 3 * 4096, PROT_READ | PROT_WRITE, flags, -1, 0) == place);
  CHECK(munmap(place + 4096, 4096) == 0);
}
static void standard_streams(void) {
  CHECK(!feof(stdin) && printf("x") == 1 && fflush(stdout) == 0 && fputs("x", stderr) >= 0);
  CHECK(getchar() == EOF && ungetc('x', stdin) == 'x');
  setvbuf(stderr, malloc(100), _IOFBF, 100);
  CHECK(fclose(stdout) == 0 && close(0) == 0);
}
static void reopened_streams(void) {
  CHECK(getchar() == EOF && freopen("/dev/zero", "r", stdin) && getchar() == 0);
}
static void scratch_files(void) {
  CHECK(mkdir("folder", 0700) == 0 && open("folder/file", O_CREAT | O_EXCL, 0600) >= 0);
}
static void removed_input(void) { CHECK(rename(arguments[argument_count - 1], "moved") == 0); }
static void grown_input(void) { CHECK(truncate(arguments[argument_count - 1], 9000) == 0); }

static void handler(void) { CHECK(handlers_run++ == 0); }
static void exit_handlers(void) { atexit(handler); }
static void deep_exit(int depth) {
  char buffer[64] = {1};
  sink = buffer;
  if (depth)
    deep_exit(depth - 1);
  exit(buffer[0]);
}
static void exits(void) { deep_exit(100); }
static void quick_exits(void) { _exit(2); }
static void library_exits(void) { errx(1, "gone"); }
static void jumps(void) {
  static jmp_buf point;
  if (!setjmp(point))
    longjmp(point, 1);
}

static void argv_changes(void) {
  CHECK(strcmp(arguments[1], "-a") == 0);
  arguments[1][1] = 'z';
  arguments[1] = "other";
}
static void options(void) {
  CHECK(optind == 1 && getopt(argument_count, arguments, "abc") == 'a');
  CHECK(getopt(argument_count, arguments, "abc") == 'b'); // stops inside "-bc"
}
static void random_numbers(void) {
  const int first = rand();
  srand(1);
  CHECK(rand() == first && drand48() < 1e-6);
}
static void tokens(void) {
  static char text[] = "a b c";
  CHECK(strcmp(strtok(text, " "), "a") == 0 && text[2] == 'b');
}
static void environment(void) {
  CHECK(!getenv("SET") && !getenv("PUT") && getenv("PID_LOG")[0] == '/');
  getenv("PID_LOG")[0] = '?';
  CHECK(setenv("SET", "1", 1) == 0 && putenv(strdup("PUT=1")) == 0 && unsetenv("PID_LOG") == 0);
}
static void error_number(void) { CHECK(open("missing", O_RDONLY) < 0); }
static void error_texts(void) {
  CHECK(strcmp(strerror(-5), "Unknown error -5") == 0 && strstr(strerror(ENOENT), "No such"));
  CHECK(strcmp(strsignal(999), "Unknown signal 999") == 0 && strstr(strsignal(SIGKILL), "Killed"));
}
static void memory_streams(void) {
  static char *text;
  static size_t size;
  FILE *stream = open_memstream(&text, &size);
  CHECK(fputs("abc", stream) >= 0 && fflush(stream) == 0 && size == 3);
}
static void backtraces(void) { CHECK(backtrace((void *[2]){0}, 2) == 2); }
static void file_modes(void) {
  struct stat folder, input;
  CHECK(stat(".", &folder) == 0 && stat("input", &input) == 0);
  CHECK((folder.st_mode & 0777) == 0700 && (input.st_mode & 0777) == 0600);
  CHECK(chmod("input", 0) == 0 && chmod(".", 0500) == 0);
}
static void time_zones(void) {
  const time_t zero = 0;
  CHECK(localtime(&zero)->tm_year >= 69);
  setenv("TZ", "ABC-3", 1);
  tzset();
  CHECK(localtime(&zero)->tm_hour == 3);
}
static void locales(void) {
  CHECK(MB_CUR_MAX == 1 && setlocale(LC_ALL, "C.UTF-8") && MB_CUR_MAX > 1);
}
static void converters(void) {
  char from[] = "\xa4", to[8], *in = from, *out = to;
  size_t left = 1, room = sizeof to;
  CHECK(iconv(iconv_open("UTF-8", "ISO-8859-15"), &in, &left, &out, &room) == 0 && room == 5);
}

static void ignore(int number) { (void)number; }
static void signal_handlers(void) {
  struct sigaction old;
  CHECK(signal(SIGUSR1, ignore) == SIG_DFL);
  CHECK(sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &old) == 0);
  CHECK(old.sa_handler == SIG_DFL && signal(SIGFPE, ignore) != ignore);
}
static void signal_masks(void) {
  sigset_t all, old;
  sigfillset(&all);
  CHECK(sigprocmask(SIG_BLOCK, &all, &old) == 0 && !sigismember(&old, SIGUSR2));
}
static void timers(void) { CHECK(alarm(1000) == 0); }
static void working_folder(void) { CHECK(access("input", F_OK) == 0 && chdir("/") == 0); }
static void file_mask(void) { CHECK(umask(0777) != 0777); }
static void rounding(void) { CHECK(fegetround() == FE_TONEAREST && fesetround(FE_UPWARD) == 0); }
static void thread_keys(void) {
  pthread_key_t key;
  CHECK(pthread_key_create(&key, NULL) == 0 && !pthread_getspecific(key));
  pthread_setspecific(key, malloc(1));
}

#define KIND(name) {#name, name},
static const struct {
  const char *name;
  void (*leave)(void);
} kinds[] = {
    KIND(globals) KIND(large_globals) KIND(thread_locals) KIND(heap) KIND(heap_churn) KIND(streams)
    KIND(descriptors) KIND(directories) KIND(mappings) KIND(standard_streams) KIND(reopened_streams)
    KIND(scratch_files) KIND(removed_input) KIND(grown_input) KIND(exit_handlers) KIND(exits)
    KIND(quick_exits) KIND(library_exits) KIND(jumps) KIND(argv_changes) KIND(options)
    KIND(random_numbers) KIND(tokens) KIND(environment) KIND(error_number) KIND(time_zones)
    KIND(locales) KIND(converters) KIND(signal_handlers) KIND(signal_masks) KIND(timers)
    KIND(working_folder) KIND(file_mask) KIND(rounding) KIND(thread_keys) KIND(error_texts)
    KIND(memory_streams) KIND(backtraces) KIND(file_modes)
};

int main(int argc, char **argv) {
  CHECK(errno == 0); // target
  const int log = open(getenv("PID_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(log, "%d\n", getpid());
  close(log);
  argument_count = argc;
  arguments = argv;
  char name[64] = {0};
  const int input = open(argv[argc - 1], O_RDONLY);
  CHECK(read(input, name, sizeof name) < (ssize_t)sizeof name);
  close(input);
  for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++)
    if (strcmp(name, kinds[index].name) == 0) {
      kinds[index].leave();
      return 0;
    }
  abort();
}
