"""A program that cannot be fuzzed as it is called: the message has the cause that was seen."""

import pytest

PROGRAM = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/socket.h>
    int main(int argc, char **argv) {
      if (argv[1][0] == 'f' && !fopen("tables/missing.txt", "r"))
        return 3;
      if (argv[1][0] == 'v' && !getenv("TABLE_HOME"))
        return 4;
      if (argv[1][0] == 's' && socket(-1, SOCK_STREAM, 0) < 0) {
        fprintf(stderr, "giving up, with %s\n", getenv("API_TOKEN"));
        abort();
      }
      return getchar(); // target
    }
"""


@pytest.fixture(scope="module")
def built(module_work):
    module_work.build("p.c", PROGRAM, "// target")
    return module_work


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("f", ["never reads", "exits with status 3", "fopen(tables/missing.txt): No such file"]),
        ("v", ["never reads", "exits with status 4", "getenv(TABLE_HOME): it is not set"]),
        ("s", ["dies on every seed", "socket(): Address family not", "giving up, with ***\n"]),
    ],
)
def test_the_cause_is_told(built, argument, words):
    done = built.leofuzz("fuzz", "-E", 9, "--", argument, env={"API_TOKEN": "s3cr3t!"}, status=2)
    assert all(each in done.stderr for each in words), done.stderr
