"""Values from the environment stay out of OUT, and programs that need them keep working."""

import os
import re
import subprocess

import pytest
from campaign_support import fuzz, states
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._campaign.input_filter import InputFilter
from leofuzz._program import secret_values

TOKEN, LICENCE, HOST = "qZ7vX2mK9wJ4rT6y", "Lk83Hq5Zw1", "intranet.example"
ENVIRONMENT = {"API_TOKEN": TOKEN, "LICENCE_KEY": LICENCE, "SERVER": HOST}
PROGRAM = rf"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int main(int argc, char **argv) {{
      const char *token = getenv("API_TOKEN"), *server = getenv("SERVER");
      int sum = 0;
      for (const char *at = getenv("LICENCE_KEY"); *at; at++)
        sum += *at;
      if (sum != {sum(LICENCE.encode())} || strcmp(argv[1], token))
        return 1;
      char in[64] = {{0}}, masked[16];
      fread(in, 1, sizeof in - 1, stdin);
      for (int at = 0; at < 16; at++)
        masked[at] = token[at] ^ 1;
      if (!memcmp(in, token, 16)) puts("whole");
      if (!memcmp(in, token + 5, 5)) puts("part");
      if (!memcmp(in, masked, 16)) puts("masked");
      if (!memcmp(in, server, strlen(server))) puts("server");
      if (*(unsigned *)in * 2654435761u == 12345)
        abort(); // target
    }}
"""


def test_a_campaign_stores_no_value_and_its_program_gets_them_all(work):
    work.build("p.c", PROGRAM, "// target")
    work.write("seeds/a", "hello world, 1234567890")
    arguments = ("-i", "seeds", "-s", 1, "-t", 5000, "-E", 3_000_000, "--", TOKEN)
    done = work.leofuzz("fuzz", *arguments, env=ENVIRONMENT)
    assert states(work.status()) == ["triggered"]
    assert "the value of SERVER are stored with *" in done.stderr
    assert re.findall(r"decoy for (\w+)", done.stderr) == ["LICENCE_KEY"]
    work.leofuzz("report")

    masked = bytes(byte ^ 1 for byte in TOKEN.encode())
    out = work.path / "leofuzz-out"
    for path in filter(os.path.isfile, out.rglob("*")):
        copies = (TOKEN[5:10].encode(), masked[:5], LICENCE.encode(), HOST.encode())
        assert [each for each in copies if each in path.read_bytes()] == [], path

    assert "crashed (ABRT)" in work.leofuzz("replay", env=ENVIRONMENT).stdout
    assert "API_TOKEN" in work.leofuzz("replay", status=2).stderr
    script = [out / "findings/0001/reproduce.sh"]
    done = subprocess.run(script, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    assert "AddressSanitizer: ABRT" in done.stderr + done.stdout


# The program's text does not name the variable. Coverage and pursuit both tell its bytes.
LOGIN = r"""
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) {
      char name[16], in[64] = {0};
      sprintf(name, "%s_TOKEN", getenv("SERVICE"));
      const char *token = getenv(name);
      fread(in, 1, sizeof in - 1, stdin);
    #define BYTE(at) if (in[at] == (token[at] ^ 0x15))
      if (token)
        BYTE(0) BYTE(1) BYTE(2) BYTE(3) BYTE(4) BYTE(5) BYTE(6) BYTE(7)
          abort(); // target
    }
"""


def test_the_search_learns_only_a_decoy_and_its_crash_replays(work):
    work.build("p.c", LOGIN, "// target")
    work.write("seeds/a", "hello world")
    encoded = bytes(byte ^ 0x15 for byte in TOKEN.encode())

    def holders(out, *arguments):
        options = ("-o", out, "-i", "seeds", "-s", 1, "-t", 5000, "-E", 1_000_000, "--no-concolic")
        env = {**ENVIRONMENT, "SERVICE": "API"}
        work.leofuzz("fuzz", *options, "--no-compare", *arguments, env=env)
        assert states(work.status(out)) == ["triggered"]
        paths = filter(os.path.isfile, (work.path / out).rglob("*"))
        return [path for path in paths if encoded[:4] in path.read_bytes()]

    assert holders("out") == []
    assert holders("allowed", "-x", work.write("words", f'"{TOKEN}"'))

    env = {"SERVICE": "API"}
    assert "crashed (ABRT)" in work.leofuzz("replay", "out", env=env).stdout
    script = work.path / "out/findings/0001/reproduce.sh"
    done = subprocess.run([script], env=os.environ | env, capture_output=True, text=True)
    assert "AddressSanitizer: ABRT" in done.stderr
    assert "LICENCE_KEY" not in script.read_text()


LATE_CHECK = rf"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int main(void) {{
      char in[64] = {{0}};
      fread(in, 1, sizeof in - 1, stdin);
      if (memcmp(in, "EXPORT", 6))
        return 0;
      int sum = 0;
      for (const char *at = getenv("LICENCE_KEY"); *at; at++)
        sum += *at;
      if (sum == {sum(LICENCE.encode())} && !memcmp(in + 6, "ALL PAGES", 9))
        abort(); // target
    }}
"""


def test_a_key_that_is_checked_beyond_the_seeds_is_given_from_then_on(work):
    work.build("p.c", LATE_CHECK, "// target")
    printed, status = fuzz(
        work, out := work.path / "out", "--no-tokens", execs=50_000, env=ENVIRONMENT
    )
    assert (states(status), status["stop_reason"]) == (["triggered"], "all targets triggered")
    assert re.findall(r"decoy for (\w+)", printed) == ["LICENCE_KEY"]
    first, second = (
        int(n.replace(",", "")) for n in re.findall(r"([\d,]+) executions, or", printed)
    )
    assert second < first == 50_000
    assert "decoy for LICENCE_KEY" in fuzz(work, out, execs=10, env=ENVIRONMENT)[0]


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        *(("DB_PASSWORD", "hunter2", True), ("X", "ghp_9f8e7d6c5b4a", True)),
        *(("DATABASE", "pg://me:pw@host/db", True), ("KEY_FILE", "/dev/null", False)),
        *(("MODE", "legacy", False), ("USE_AUTH", "1", False), ("KEYBOARD", "dvorak", False)),
    ],
)
def test_what_gets_a_decoy(monkeypatch, name, value, is_secret):
    monkeypatch.setenv(name, value)
    decoy = secret_values.decoys().get(name, value)
    assert (decoy != value) == is_secret and len(decoy) == len(value)


@given(st.lists(st.sampled_from([TOKEN, TOKEN[:8], "@@", "--key=", "$", "{", " "])).map("".join))
def test_any_argument_is_stored_without_the_secret_and_restored(argument):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("API_TOKEN", TOKEN)
        stored = secret_values.with_marks(argument)
        assert TOKEN not in stored and secret_values.with_marks(stored) == stored
        assert secret_values.without_marks(stored, os.environ) == argument


def test_the_filter_spares_the_programs_constants_and_the_users_files(monkeypatch, tmp_path):
    values = {"API_TOKEN": TOKEN, "STAGE": "production", "A": "in-the-seed", "B": "dictionary"}
    monkeypatch.setattr(os, "environ", {**values, "LIMIT": "2147483647"})
    (tmp_path / "program").write_text("\0production\0")
    warnings = []
    kept = InputFilter(tmp_path / "program", [b"dictionary"], warnings.append)
    kept.allow(b"so in-the-seed")
    for plain in (b"", b"abc", b"production in-the-seed dictionary 2147483647"):
        assert kept.filtered(plain) == plain and not warnings
    assert kept.filtered(f"<{TOKEN[3:10].upper()}>".encode()) == b"<*******>"
    assert "API_TOKEN" in warnings[0]
