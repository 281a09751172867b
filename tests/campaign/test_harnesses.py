"""libFuzzer harnesses run unchanged."""

import subprocess

import pytest

# MODE chooses what the initialisation leaves behind, and each one adds a line to LOG.
HARNESS = r"""
    #include <fcntl.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <unistd.h>
    static char *table, *large, *page, mode;
    static int constructed, runs, null_file, signalled, pipe_ends[2];
    volatile int sink;
    __attribute__((constructor)) static void construct(void) { constructed++; }
    static void on_signal(int number) { signalled = 1; }
    static void *echo(void *unused) {
      write(pipe_ends[1], "x", 1);
      pause();
    }
    int LLVMFuzzerInitialize(int *argc, char ***argv) {
      int log = open(getenv("LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
      write(log, "\n", 1); // initialisation
      close(log);
      mode = getenv("MODE")[0];
      table = calloc(16, 1);
      large = calloc(3 << 20, 1);
      if (mode == 'd')
        null_file = open("/dev/null", O_WRONLY);
      if (mode == 'm')
        page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (mode == 'f')
        close(open("made", O_CREAT | O_WRONLY, 0600));
      if (mode == 's')
        signal(SIGUSR1, on_signal);
      if (mode == 't' && !pipe(pipe_ends))
        pthread_create(&(pthread_t){0}, 0, echo, 0);
      return 0;
    }
    static int is_as_initialised(void) {
      char byte;
      return constructed == 1 && !runs++ && !table[3]++ && !large[1 << 20]++ &&
             (mode != 'd' || write(null_file, "x", 1) == 1) && (mode != 'm' || !page[0]++) &&
             (mode != 'f' || !unlink("made")) && (mode != 's' || (!raise(SIGUSR1) && signalled)) &&
             (mode != 't' || read(pipe_ends[0], &byte, 1) == 1);
    }
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
      if (!is_as_initialised())
        abort(); // stale
      if (size < 5 || memcmp(data, "LEO!", 4))
        return -1;
      if (data[4] == 'r') {
        sink = 1; // rejected
        return -1;
      }
      if (data[4] == 't')
        sink = table[16]; // past the table
      if (data[4] == 'l')
        sink = large[3 << 20]; // past the large block
      if (data[4] == 'e')
        sink = data[size]; // past the input
      free(table);
      if (data[4] == 'u')
        sink = table[0]; // after free
      return 0;
    }
"""
BUGS = ("// past the table", "// past the large block", "// past the input", "// after free")
HARMLESS = ("// initialisation", "// rejected", "// stale")


@pytest.fixture(scope="module")
def harness(module_work):
    module_work.build("h.c", HARNESS, *BUGS, *HARMLESS)
    return module_work


def campaign(work, mode, *arguments, execs):
    """The status, and how often the harness was initialised."""
    out = "".join(["out", mode, *arguments]).replace("/", "")
    (log := work.path / f"{out}.log").touch()
    options = ("-o", out, "-E", execs, "-s", 1, "-t", 5000, "--no-concolic")
    work.leofuzz(
        "fuzz", *options, "--allow-write", log, *arguments, env={"MODE": mode, "LOG": str(log)}
    )
    return work.path / out, work.status(out), len(log.read_text())


@pytest.fixture(scope="module")
def plain(harness):
    return campaign(harness, "plain", execs=20_000)


def test_its_bugs_are_found_from_seeds_that_it_rejects(plain):
    _, status, _ = plain
    states = [target["state"] for target in status["targets"]]
    assert states == ["triggered"] * len(BUGS) + ["reached", "reached", "pending"]
    assert (status["executor"], len(status["findings"])) == ("in-process", len(BUGS))


def test_it_is_initialised_once_in_each_process(plain):
    _, status, initialisations = plain
    assert status["execs"] == 20_000
    assert initialisations < 100  # fresh processes confirm the crashes


def test_rejected_inputs_stay_out_of_the_queue(plain):
    _first, *later = (path.read_bytes() for path in sorted(plain[0].glob("default/queue/id*")))
    assert later
    assert all(data[:4] == b"LEO!" and data[4:5] not in b"r" for data in later)


@pytest.mark.parametrize("mode", ["descriptor", "mapping", "file", "signal", "thread"])
def test_what_no_snapshot_holds_is_set_up_again_for_each_run(harness, mode):
    harness.write("seeds/ok", "LEO!a")
    _, status, initialisations = campaign(harness, mode, "-i", "seeds", execs=150)
    assert initialisations >= 150
    assert status["targets"][-1]["state"] == "pending"
    assert status["executor"] == ("fork" if mode == "thread" else "in-process")


def test_forked_runs_start_from_the_initialised_harness(harness):
    _, status, initialisations = campaign(harness, "plain", "--executor", "fork", execs=300)
    assert initialisations < 100
    assert [target["state"] for target in status["targets"][-3::2]] == ["reached", "pending"]


def test_a_finding_replays_on_a_libfuzzer_build(harness, plain):
    out, status, _ = plain
    harness.tool("clang", "-g", "-w", "-fsanitize=address,fuzzer", "h.c", "-o", "own")
    target = status["targets"][0]
    done = subprocess.run(
        [(out / target["input"]).with_name("reproduce.sh"), harness.path / "own"],
        env={"MODE": "plain", "LOG": "/dev/null"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "heap-buffer-overflow" in done.stderr
    assert target["target"] in done.stderr


def test_a_crash_in_the_initialisation_is_explained(harness):
    done = harness.leofuzz("fuzz", "-o", "dies", env={"LOG": "/dev/null"}, status=2)  # no MODE
    assert "dies on every seed" in done.stderr
    assert harness.line("h.c", 'getenv("MODE")') in done.stderr


# An input is a payload, scrambled, and its hash. Only the harness's own functions make a valid one.
SEALED = r"""
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>
    size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
    static void scramble(uint8_t *data, size_t size) {
      for (size_t at = 0; at < size; at++)
        data[at] ^= 91 + 37 * at;
    }
    static int is_sealed(const uint8_t *data, size_t size) {
      uint8_t wrong = size < 8;
      for (size_t at = 0; size >= 8 && at < 8; at++)
        wrong |= data[at] ^ (uint8_t)(size * 29 + at * 53 + (size > 8 ? data[size - 1] : 0));
      return !wrong;
    }
    static size_t seal(uint8_t *data, size_t payload) {
      scramble(data + 8, payload);
      for (size_t at = 0, size = payload + 8; at < 8; at++)
        data[at] = size * 29 + at * 53 + (payload ? data[size - 1] : 0);
      return payload + 8;
    }
    #ifdef MUTATOR
    size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
      if (getenv("BROKEN"))
        abort();
      size_t payload = is_sealed(data, size) ? size - 8 : 0;
      scramble(data + 8, payload);
      return seal(data, LLVMFuzzerMutate(data + 8, payload, 16));
    }
    #else
    size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                     size_t second_size, uint8_t *out, size_t capacity,
                                     unsigned seed) {
      return seal((uint8_t *)memcpy(out + 8, "password", 8) - 8, 8);
    }
    #endif
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
      if (!is_sealed(data, size) || size < 16)
        return 0;
      uint8_t payload[8];
      scramble(memcpy(payload, data + 8, 8), 8);
      if (!memcmp(payload, "password", 8))
        abort(); // opened
      return 0;
    }
"""


def test_its_own_mutator_calls_ours_and_gets_the_programs_tokens(work):
    work.build("m.c", "#define MUTATOR\n" + SEALED, "// opened")
    options = ("--no-compare", "--no-concolic")
    assert work.fuzz(*options, execs=20_000)["stop_reason"] == "all targets triggered"
    done = work.leofuzz("fuzz", "-o", "broken", "-E", 20_000, *options, env={"BROKEN": "1"})
    assert done.stderr.count("own mutator crashes") == 1
    status = work.status("broken")
    assert (status["execs"], status["findings"]) == (20_000, [])


def test_its_own_crossover_is_used_beside_our_mutators(work):
    work.build("x.c", SEALED, "// opened")
    status = work.fuzz("--no-compare", "--no-concolic", execs=20_000)
    assert status["stop_reason"] == "all targets triggered"
