// What afl_core/interceptors/fault_handlers.c offers the runtime.
#ifndef LEOFUZZ_FAULT_HANDLERS_H
#define LEOFUZZ_FAULT_HANDLERS_H

#include <signal.h>
#include <stdbool.h>

#define LF_FAULT_SIGNALS SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP
#define LF_INPUT_VARIABLE "LEOFUZZ_INPUT" // of the environment: the input's path

int __sigaction(int number, const struct sigaction *action, struct sigaction *old); // glibc's own

// `report` gets each fault with this signal that is a crash, and does not return.
void lf_faults_report_to(int number, void (*report)(int, siginfo_t *, void *));
// The program is about to end. If a fault's handler asked for that, reports the fault instead.
void lf_faults_note_exit(void);
// Until it is next read. That matters only to a program with a handler of its own.
void lf_faults_mark_input_unread(void);
// The runtime's, called when the program sets one.
void lf_faults_on_own_handler(void) __attribute__((weak));

#endif
