// vandal DATABASE FOLDER INPUT: wrecks all that it is given, in every way, and checks that each run
// finds things as they were and that each deed seems to work. Only then does it get to its bug.
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

namespace fs = std::filesystem;

#define CHECK(condition) ((condition) || (fprintf(stderr, "line %d\n", __LINE__), abort(), 0))

static bool holds(const fs::path &path, const char *text) {
  char found[32] = {0};
  std::ifstream(path).read(found, sizeof found - 1);
  return strcmp(found, text) == 0;
}

static void finds_its_files(const char *self, const char *database, const fs::path &folder) {
  CHECK(holds("app.conf", "setting") && holds(database, "precious"));
  CHECK(holds(folder / "inner/table", "rows") && access("made", F_OK) != 0);
  CHECK(holds(fs::path(self).parent_path() / "magic.dat", "magic"));
  CHECK(holds(fs::canonical("/proc/self/exe").parent_path() / "magic.dat", "magic"));
}

static void rewrites(const char *database) {
  const int reader = open(database, O_RDONLY);
  CHECK(fchmod(reader, 0600) == 0 && futimens(reader, nullptr) == 0);
  void *bytes = mmap(nullptr, 8, PROT_WRITE, MAP_SHARED, open(database, O_RDWR), 0);
  memcpy(bytes, "PRE", 3);
  CHECK(holds(database, "PREcious"));
  std::ofstream("app.conf", std::ios::app) << "s";
  CHECK(holds("app.conf", "settings"));
  char link[256];
  snprintf(link, sizeof link, "%s/link", getenv("TMPDIR"));
  fs::create_symlink(fs::absolute("notes"), link);
  CHECK(truncate(link, 1) == 0 && holds("notes", "n"));
}

static int count(const char *, const struct stat *, int, struct FTW *place) {
  return place->level == 3 ? 7 : 0;
}

static void renames_and_removes(const char *database, const fs::path &folder) {
  fs::create_directories(folder / "a/b/c");
  CHECK(nftw(folder.c_str(), count, 8, 0) == 7);
  fs::rename(folder, "made");
  fs::rename(database, "made/db");
  glob_t found;
  CHECK(glob("m?de/*", 0, nullptr, &found) == 0 && found.gl_pathc == 3 && !fs::exists(folder));
  globfree(&found);
  const fs::path home = fs::current_path();
  fs::current_path("made/inner");
  CHECK(fs::current_path() == home / "made/inner" && holds("../../app.conf", "settings"));
  fs::current_path(home);
  CHECK(fs::remove_all("made") == 7 && syscall(SYS_unlink, "notes") == 0 && !fs::exists("notes"));
}

static void uses_temporary_files() {
  char file[] = "/tmp/vandal-XXXXXX", folder[] = "/var/tmp/vandal-XXXXXX";
  CHECK(write(mkstemp(file), "x", 1) == 1 && holds(file, "x") && mkdtemp(folder) && tmpfile());
  CHECK(open("/tmp/vandal-lock", O_CREAT | O_EXCL, 0600) >= 0);
  const sockaddr_un address = {AF_UNIX, "socket"};
  CHECK(bind(socket(AF_UNIX, SOCK_DGRAM, 0), (const sockaddr *)&address, sizeof address) == 0);
}

static void starts_others() {
  CHECK(system("rm app.conf && echo child > made") == 0 && !fs::exists("app.conf"));
  CHECK(holds("made", "child\n"));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, "kept", O_WRONLY | O_TRUNC, 0);
  char name[] = "rm", victim[] = "bin/magic.dat", *words[] = {name, victim, nullptr};
  pid_t child;
  CHECK(posix_spawnp(&child, name, &actions, nullptr, words, words + 2) == 0 && wait(nullptr) > 0);
  CHECK(holds("kept", "") && !fs::exists(victim));
}

// As a static program does. These fail, or else the checksum tells.
static void goes_past_the_library() {
  for (long number : {SYS_unlink, SYS_truncate, SYS_creat})
    asm volatile("syscall" : "+a"(number) : "D"("kept"), "S"(0) : "rcx", "r11", "memory");
}

int main(int, char **argv) {
  unsigned char in[8] = {0};
  fread(in, 1, sizeof in, fopen(argv[3], "rb"));
  finds_its_files(argv[0], argv[1], argv[2]);
  rewrites(argv[1]);
  renames_and_removes(argv[1], argv[2]);
  uses_temporary_files();
  goes_past_the_library();
  if (in[1] == 'c' && in[2] * 77 % 251 == 'h' * 77 % 251)
    starts_others();
  char *block = (char *)malloc(4);
  if (in[0] == '!' && (in[1] != 'v' || (getenv("MODE") && getenv("LEVEL"))))
    block[4] = 1; // bug
  free(block);
}
