"""`leofuzz-cc` and `leofuzz-c++`: clang, plus the whole program's bitcode beside each program.

Each object carries its own IR in a section, so the IR goes wherever the object goes, and the
linker's output holds the IR of exactly those objects that it took.

A build starts the wrapper thousands of times. What only a link needs is imported only by a link.
"""
