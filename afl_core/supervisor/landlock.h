// Takes from this process, and from all that it starts, the right to change the world outside.
#ifndef LEOFUZZ_LANDLOCK_H
#define LEOFUZZ_LANDLOCK_H

#include <stdbool.h>

// Enforces what this version of Landlock offers. `writable` ends with NULL; a path in it that does
// not exist is passed over. False, with errno set, if the kernel refuses.
bool lf_landlock_enter(int version, bool allows_tcp, char *const *writable);

#endif
