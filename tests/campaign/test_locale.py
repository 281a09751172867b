"""The program gets the user's locale, whatever Python makes of it."""

import os
import subprocess
import sys

import pytest

SHOW = """
from leofuzz._program.own_locale import without_pythons_locale
import os
print(without_pythons_locale(os.environ).get("LC_CTYPE"))
"""
CODE = """
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  setlocale(LC_ALL, "");
  if (getchar() == '!' && MB_CUR_MAX == 1)
    abort(); // bug
}
"""
PLAIN = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))}


@pytest.mark.parametrize("given", [None, "C", "C.UTF-8"])
def test_the_users_setting_is_kept(given):
    env = PLAIN | ({"LC_CTYPE": given} if given else {})
    shown = subprocess.check_output([sys.executable, "-c", SHOW], env=env, text=True)
    assert shown == f"{given}\n"


def test_a_bug_of_the_c_locale_is_found_where_no_locale_is_set(work):
    work.build("p.c", CODE, "// bug")
    work.write("seeds/a", b"a")
    work.write("seeds/b", b"!")
    command = [sys.executable, "-m", "leofuzz", "fuzz", "-i", "seeds", "-E", "100", "--no-concolic"]
    env = PLAIN | {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}
    subprocess.run(command, cwd=work.path, env=env, check=True, capture_output=True)
    assert [finding["kind"] for finding in work.status()["findings"]] == ["ABRT"]
