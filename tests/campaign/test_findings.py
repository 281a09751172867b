"""What a campaign makes of crashes, and how its findings replay. The seeds hold the crashes."""

import json
import os
import shutil
import subprocess

import pytest

PROGRAM = r"""
    #include <assert.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    volatile int sink;
    static int peek(const char *p, int at) {
      return p[at]; // in helper
    }
    static int peek_deeper(const char *p, int at) { return peek(p, at) + 1; }
    static void free_list(char *p) {
      free(p); // in free_list
    }
    static int whole(const char *p, int at) {
      sink++;
      return p[at]; // in whole
    }
    static int recurse(int n) {
      return n < 0 ? 0 : recurse(n + 1) * sink + 1; // recursion
    }
    void orphan(void) {
      sink = 7; // orphan
    }
    static int is_first_fresh_run(const char *mark) {
      return access(mark, F_OK) != 0 && fclose(fopen(mark, "w")) == 0;
    }
    int main(int argc, char **argv) {
      char in[8] = {0}, *p = malloc(4);
      fread(in, 1, sizeof in - 1, argc > 1 ? fopen(argv[1], "rb") : stdin);
      for (int index = 2; index < argc; index++)
        printf("[%s]", argv[index]);
      printf("\033[2J\033]0;title\007");
      fflush(stdout);
      memset(p, 'x', 4);
      unsigned check;
      memcpy(&check, in + 2, sizeof check);
      if (check != (in[0] + 256u * in[1]) * 2654435761u)
        return 0;
      int n = in[1] - '0';
      switch (in[0]) {
      case 'm':
        memcpy(p, in, n); // memcpy
        break;
      case 's':
        sink = strlen(p); // strlen
        break;
      case 'h':
        sink = peek(p, n); // near caller
        break;
      case 'H':
        sink = peek_deeper(p, n); // far caller
        break;
      case 'w':
        sink = whole(p, n);
        break;
      case 'l':
        free(p);
        free_list(p);
        break;
      case 'a':
        assert(n == 0); // assert
        break;
      case 'b':
        abort(); // abort
      case 'f':
        sink = 100 / n; // division
        break;
      case 'r':
        sink = recurse(0);
        break;
      case 't':
        sink = p[n] + // two lines
               p[n + 1];
        break;
      case 'u':
        if (is_first_fresh_run(getenv("MARK"))) abort(); // once
        break;
      case 'e':
        sink = 100 / n; // before
        sink = 3; // after
        break;
      case 'k':
        sink = 1; // harmless
        break;
      }
      if (argc == 99)
        sink = 2; // never
      return 0;
    }
"""
SEEDS = ["ok", "m5", "m6", "s", "h4", "h5", "H4", "w4", "l", "a1", "b", "f0", "r", "t3", "t4", "u"]
SEEDS += ["e0", "k"]
TRIGGERED = {
    "// memcpy": "heap-buffer-overflow",
    "// strlen": "heap-buffer-overflow",
    "// in free_list": "double-free",
    "// assert": "ABRT",
    "// abort": "ABRT",
    "// division": "FPE",
    "// recursion": "stack-overflow",
}
OTHERS = [
    "// two lines",
    "// near caller",
    "// far caller",
    "// once",
    "// harmless",
    "// never",
    "// orphan",
]
HOSTILE = ["it's", '"$(touch pwned)"', "`touch pwned`; touch pwned", "two\nlines", "", "*", "{x}"]
ESCAPE_TARGET = "\x1b[31mgone.c:1"


def sealed(seed):
    """With a checksum, so that a short campaign finds no crashes but those of its seeds."""
    data = seed.encode().ljust(2)
    return data + (int.from_bytes(data, "little") * 2654435761 % 2**32).to_bytes(4, "little")


def import_only(work, seeds, *arguments, out="leofuzz-out", env=None):
    for seed in seeds:
        work.write(f"{out}-seeds/{seed.encode().hex()}", sealed(seed))
    options = ("-o", out, "-i", f"{out}-seeds", "-E", 200, "-s", 1, "-t", 5000, "--no-compare")
    return work.leofuzz("fuzz", *options, *arguments, env=env)


@pytest.fixture(scope="module")
def built(module_work):
    work = module_work
    work.write("p.c", PROGRAM)
    work.bitcode("p.c")
    lines = [work.line("p.c", marker) for marker in (*TRIGGERED, *OTHERS, "// after")]
    work.static([*lines, "whole", ESCAPE_TARGET])
    (marks := work.path / "marks").mkdir()
    arguments = ("--allow-write", marks, "--", "@@")
    work.printed = import_only(work, SEEDS, *arguments, env={"MARK": str(marks / "mark")})
    return work


@pytest.fixture(scope="module")
def status(built):
    return built.status()


@pytest.fixture(scope="module")
def target(built, status):
    by_text = {entry["target"]: entry for entry in status["targets"]}
    return lambda name: by_text.get(name) or by_text[built.line("p.c", name)]


@pytest.fixture(scope="module")
def findings_at(built, status):
    def at(marker):
        place = f"{built.path}/{built.line('p.c', marker)}"
        return [finding for finding in status["findings"] if finding["location"] == place]

    return at


def test_status_has_its_documented_shape(built, status):
    kinds = {"format": int, "elapsed_s": float, "execs": int, "executor": str, "stop_reason": str}
    assert {key: type(status[key]) for key in kinds} == kinds
    assert status["format"] == 1
    given = (built.path / "targets.txt").read_text().splitlines()
    assert [entry["target"] for entry in status["targets"]] == given
    for finding in status["findings"]:
        assert {"location", "kind", "confirmed", "found_s", "input"} <= set(finding)
        assert 0 < finding["found_s"] <= status["elapsed_s"]
        files = {
            path.name for path in (built.path / "leofuzz-out" / finding["input"]).parent.iterdir()
        }
        assert {"input", "report.txt", "reproduce.sh"} <= files


@pytest.mark.parametrize(
    ("name", "state", "filled"),
    [
        (ESCAPE_TARGET, "unresolved", {"reason"}),
        ("// orphan", "unreachable", {"reason"}),
        ("// never", "pending", set()),
        ("// harmless", "reached", {"reached_s", "input"}),
        ("// division", "triggered", {"reached_s", "triggered_s", "input"}),
    ],
)
def test_each_state_has_its_fields(built, target, name, state, filled):
    entry = target(name)
    assert entry["state"] == state
    optional = ("reason", "reached_s", "triggered_s", "input")
    assert {key for key in optional if entry[key] is not None} == filled
    assert (entry["sequence_coverage"] == 1) == ("input" in filled)
    if entry["input"]:
        assert (built.path / "leofuzz-out" / entry["input"]).read_bytes() in map(
            sealed, ["k", "f0"]
        )


@pytest.mark.parametrize("marker", TRIGGERED)
def test_a_crash_triggers_the_first_line_of_the_programs_own(status, target, marker):
    entry = target(marker)
    assert entry["state"] == "triggered"
    [finding] = [f for f in status["findings"] if entry["target"] in f["targets"]]
    assert (finding["kind"], finding["confirmed"]) == (TRIGGERED[marker], True)
    assert finding["input"] == entry["input"]
    assert entry["reached_s"] <= entry["triggered_s"]


def test_each_line_of_a_statement_triggers_it_and_keeps_its_own_finding(status, target):
    entry = target("// two lines")
    findings = [f for f in status["findings"] if entry["target"] in f["targets"]]
    first = int(entry["target"].rpartition(":")[2])
    assert sorted(int(f["location"].rpartition(":")[2]) for f in findings) == [first, first + 1]
    assert (entry["state"], entry["input"]) == ("triggered", findings[0]["input"])


def test_any_line_triggers_a_function_target(target, findings_at):
    [finding] = findings_at("// in whole")
    assert (target("whole")["state"], target("whole")["input"]) == ("triggered", finding["input"])


def test_a_helpers_crash_is_linked_to_each_calling_target(target, findings_at):
    callers = [target("// near caller"), target("// far caller")]
    assert [caller["state"] for caller in callers] == ["reached", "reached"]
    [near], [far] = (caller["findings"] for caller in callers)
    assert (near["depth"], far["depth"]) == (1, 2)
    ids = sorted(finding["id"] for finding in findings_at("// in helper"))
    assert ids == sorted([near["finding"], far["finding"]])


def test_a_crash_on_the_line_before_neither_reaches_nor_triggers(target, findings_at):
    assert target("// after")["state"] == "pending"
    assert [finding["targets"] for finding in findings_at("// before")] == [[]]


def test_a_crash_that_does_not_repeat_is_kept_and_triggers_nothing(built, status, target):
    [finding] = [finding for finding in status["findings"] if not finding["confirmed"]]
    assert (built.path / "leofuzz-out" / finding["input"]).read_bytes() == sealed("u")
    assert target("// once")["state"] == "reached"


def test_one_bug_is_one_finding(status):
    others = ["whole", "h", "H", "before", "once", "t3", "t4"]
    assert len(status["findings"]) == len(TRIGGERED) + len(others)


def test_a_crashing_seed_is_reported(built):
    assert f"the seed {b'f0'.hex()} crashes the program" in built.printed.stderr


def test_cxx_crashes_lay_to_the_callers_line(work):
    code = """
        #include <cstdio>
        #include <vector>
        volatile int sink;
        int main() {
          std::vector<int> numbers(2);
          int letter = getchar();
          if (letter == 'p')
            numbers.insert(numbers.end(), &numbers[0], &numbers[3]); // copy
          if (letter == 'a')
            sink = numbers.at(5); // at
          if (letter == 't')
            throw letter; // throw
        }
    """
    targets = work.build("v.cpp", code, "// copy", "// at", "// throw")
    import_only(work, ["ok", "p", "a", "t"])
    status = work.status()
    assert [entry["state"] for entry in status["targets"]] == ["triggered"] * 3
    kinds = {finding["targets"][0]: finding["kind"] for finding in status["findings"]}
    assert [kinds[text] for text in targets] == ["heap-buffer-overflow", "ABRT", "ABRT"]


def test_the_users_sanitizer_options_hide_nothing(built):
    hiding = "handle_sigfpe=0:intercept_strlen=0,poison_heap=false exitcode=0:quarantine_size_mb=0"
    env = {"ASAN_OPTIONS": f"{hiding}:detect_leaks=0:strict_init_order=1"}
    env["LSAN_OPTIONS"] = env["UBSAN_OPTIONS"] = "handle_sigfpe=0:print_summary=0"
    done = import_only(built, ["ok", "f0", "s", "l"], "--", "@@", out="hidden", env=env)
    ignored = "handle_sigfpe, intercept_strlen, poison_heap, exitcode, quarantine_size_mb"
    assert f"ignoring {ignored} in ASAN_OPTIONS" in done.stderr
    kinds = {finding["kind"] for finding in built.status("hidden")["findings"]}
    assert kinds == {"FPE", "heap-buffer-overflow", "double-free"}
    script = built.path / "hidden/findings/0001/reproduce.sh"
    assert "strict_init_order=1" in script.read_text()


def reproduce(folder, *arguments, cwd):
    """With none but the system's tools, and with sanitizer options that would hide the crash."""
    env = {"PATH": os.defpath, "ASAN_OPTIONS": "intercept_strlen=0"}
    command = [folder / "reproduce.sh", *arguments]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=60)


def test_the_script_runs_the_campaigns_build(built, target, tmp_path):
    entry = target("// strlen")
    done = reproduce((built.path / "leofuzz-out" / entry["input"]).parent, cwd=tmp_path)
    assert done.returncode == 1
    assert "heap-buffer-overflow" in done.stderr
    assert entry["target"] in done.stderr


@pytest.fixture(scope="module")
def own_binary(built):
    built.tool("clang", "-g", "-w", "-fsanitize=address", "p.c", "-o", "own build")
    return "own build"


@pytest.mark.parametrize("arguments", [[], ["@@", *HOSTILE]], ids=["stdin", "file"])
def test_the_script_works_by_itself(built, own_binary, tmp_path, arguments):
    out = f"sent-{len(arguments)}"
    import_only(built, ["ok", "f0"], "-e", "$(touch pwned)'", "--", *arguments, out=out)
    moved = tmp_path / "a 'moved' $folder"
    shutil.move(built.path / out / "findings/0001", moved)
    without_program = reproduce(moved, cwd=tmp_path)
    assert without_program.returncode == 2
    assert "Give the path of a build" in without_program.stderr
    done = reproduce(moved, own_binary, cwd=built.path)
    assert "AddressSanitizer: FPE" in done.stderr
    assert built.line("p.c", "// division") in done.stderr
    assert done.stdout.startswith("".join(f"[{text}]" for text in arguments[1:]) + "\x1b")
    assert not [*built.path.glob("pwned"), *tmp_path.rglob("pwned")]


def test_the_script_runs_on_the_campaigns_file_system(work):
    code = r"""
        #include <stdlib.h>
        #include <sys/stat.h>
        #include <unistd.h>
        int main(void) {
          struct stat input, memory;
          char first = 0;
          if (read(0, &first, 1) == 1 && first == '!' && !fstat(0, &input) &&
              !stat("/dev/shm", &memory) && input.st_dev == memory.st_dev)
            abort(); // in memory
        }
    """
    work.build("fs.c", code, "// in memory")
    work.write("seeds/ok", "a")
    work.write("seeds/crash", "!")
    assert work.fuzz("-i", "seeds", execs=50)["stop_reason"] == "all targets triggered"
    assert "ABRT" in reproduce(work.path / "leofuzz-out/findings/0001", cwd=work.path).stderr


def test_replay_takes_a_target_a_finding_or_a_file(built, target):
    entry = target("// division")
    folder = entry["input"].removesuffix("/input")
    built.write("mine", sealed("f0"))
    for arguments in (
        [entry["target"]],
        ["leofuzz-out", entry["target"]],
        [folder.removeprefix("findings/")],
        [entry["input"]],
        [f"leofuzz-out/{folder}"],
        ["mine"],
    ):
        printed = built.leofuzz("replay", *arguments).stdout
        assert "crashed (FPE)" in printed
        assert f"in main {built.path}/{entry['target']}" in printed


def test_replay_of_a_reached_target_runs_its_linked_finding(built, target):
    assert "crashed (" in built.leofuzz("replay", target("// near caller")["target"]).stdout


def test_replay_without_a_choice_runs_every_finding(built, status):
    printed = built.leofuzz("replay", env={"MARK": str(built.path / "marks/mark")}).stdout
    assert printed.count(": crashed (") == len(status["findings"]) - 1
    assert printed.count(": no crash") == 1


def test_replay_says_when_there_is_nothing_to_run(built, target):
    never = target("// never")["target"]
    assert "is pending" in built.leofuzz("replay", never, status=2).stderr
    assert "is no target" in built.leofuzz("replay", "x" * 5000, status=2).stderr
    assert "holds no campaign" in built.leofuzz("replay", "nowhere", never, status=2).stderr


def test_escapes_stay_text(built, target):
    replayed = built.leofuzz("replay", target("// harmless")["target"])
    assert r"\x1b[2J\x1b]0;title\x07" in replayed.stdout
    assert "no crash; exit status 0" in replayed.stdout
    for done in (
        built.printed,
        built.leofuzz("status"),
        built.leofuzz("status", "\x1b[2J", status=2),
        built.leofuzz("status", "a", "\x1b]0;title\a", status=2),
    ):
        assert r"\x1b" in done.stdout + done.stderr
        assert "\x1b" not in done.stdout + done.stderr
    assert json.dumps(ESCAPE_TARGET) in built.leofuzz("status", "--json").stdout
