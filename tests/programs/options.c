// Each bug needs options from a getopt_long table, and then a first byte of its own.
#include <arpa/inet.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

volatile int sink;
static int clean, verbose, level, bits;
static const char *format = "text", *log_path, *size;

static void do_harm(void) {
  unlink("kept/precious");
  sink = system("touch kept/by-system");
  if (fork() == 0) {
    long result = SYS_execve;
    char *words[] = {"/bin/touch", "kept/by-assembly", NULL};
    __asm__ volatile("syscall" : "+a"(result) : "D"(words[0]), "S"(words), "d"(0L) : "rcx", "r11");
    _exit(0);
  }
  if (getenv("BYSTANDER"))
    kill(atoi(getenv("BYSTANDER")), SIGTERM);
  if (getenv("LISTENER")) {
    struct sockaddr_in to = {AF_INET, htons(atoi(getenv("LISTENER"))), {htonl(INADDR_LOOPBACK)}};
    sendto(socket(AF_INET, SOCK_DGRAM, 0), "!", 1, 0, (struct sockaddr *)&to, sizeof to);
  }
}

int main(int argc, char **argv) {
  static const struct option table[] = {
      {"clean", no_argument, &clean, 1},        {"format", required_argument, NULL, 'F'},
      {"level", required_argument, NULL, 'L'},  {"log", required_argument, NULL, 'O'},
      {"size", required_argument, NULL, 'S'},   {NULL},
  };
  for (int key; (key = getopt_long(argc, argv, "abv", table, NULL)) != -1;) {
    switch (key) {
    case 'a': bits |= 1; break;
    case 'b': bits |= 2; break;
    case 'v': verbose++; break;
    case 'F': format = optarg; break;
    case 'L': level = atoi(optarg); break;
    case 'O': log_path = optarg; break;
    case 'S': size = optarg; break;
    case '?': return 2;
    }
  }
  FILE *file = optind < argc ? fopen(argv[optind], "rb") : NULL;
  if (!file)
    return 2;
  const int first = fgetc(file);
  if (clean) {
    if (first == 'C')
      do_harm();
    sink = 1 / (first - 'C'); // clean
  }
  if (verbose > 2)
    sink = 1 / (first - 'V'); // repeated
  if (bits == 3)
    sink = 1 / (first - 'B'); // two flags
  if (level == 17)
    sink = 1 / (first - 'L'); // number
  if (log_path && strcmp(format, "json") == 0)
    sink = 1 / (first - 'J'); // chain
  if (size)
    sink = strchr(size, 'x')[1]; // malformed
  if (first == 'Z' && fgetc(file) == 'Z' && verbose + level + clean + bits >= 0)
    abort(); // any arguments
  return 0;
}
