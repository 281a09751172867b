// Logs the options that the program gives to the C library's parsers, whose own comparisons no log
// has. Only a run with arguments of its own does so.
#include <argp.h>
#include <getopt.h>

#include "server.h"

#if !LF_SANITIZER // which the comparing executable never has

static bool has_logged; // in this run

static bool is_due(void) {
  if (has_logged || !lf_channel || !lf_channel->orders.arguments.is_set)
    return false;
  has_logged = true;
  return true;
}

static void log_option(const char *dashes, const char *name, size_t length, int takes_value) {
  struct lf_comparison entry = {.flags = LF_COMPARES_BYTES | LF_DECLARES_OPTION,
                                .right = {1, {(uint8_t)takes_value}}};
  for (; *dashes; dashes++)
    entry.left.bytes[entry.left.length++] = *dashes;
  for (; length && *name && entry.left.length < LF_OPERAND_BYTES; length--)
    entry.left.bytes[entry.left.length++] = *name++;
  lf_compare_log_append(&entry);
}

static void log_getopt(const char *letters, const struct option *names) {
  if (!is_due())
    return;
  for (const char *at = letters; at && *at; at++)
    if (*at != ':' && *at != '+' && *at != '-')
      log_option("-", at, 1, at[1] != ':' ? 0 : 1 + (at[2] == ':'));
  for (; names && names->name; names++)
    log_option("--", names->name, SIZE_MAX, names->has_arg);
}

static void log_argp(const struct argp *parser) {
  int takes_value = no_argument;
  for (const struct argp_option *each = parser->options;
       each && (each->key || each->name || each->doc || each->group); each++) {
    if (!(each->flags & OPTION_ALIAS))
      takes_value = !each->arg ? 0 : 1 + (each->flags & OPTION_ARG_OPTIONAL);
    if (each->name && !(each->flags & OPTION_DOC))
      log_option("--", each->name, SIZE_MAX, takes_value);
    else if (each->key > ' ' && each->key <= '~')
      log_option("-", &(char){(char)each->key}, 1, takes_value);
  }
  for (const struct argp_child *child = parser->children; child && child->argp; child++)
    log_argp(child->argp);
}

#define SHORT_PARSER(name)                                                                         \
  int __real_##name(int argc, char **argv, const char *letters);                                   \
  int __wrap_##name(int argc, char **argv, const char *letters) {                                  \
    log_getopt(letters, NULL);                                                                     \
    return __real_##name(argc, argv, letters);                                                     \
  }

#define LONG_PARSER(name)                                                                          \
  int __real_##name(int argc, char **argv, const char *letters, const struct option *names,        \
                    int *index);                                                                   \
  int __wrap_##name(int argc, char **argv, const char *letters, const struct option *names,        \
                    int *index) {                                                                  \
    log_getopt(letters, names);                                                                    \
    return __real_##name(argc, argv, letters, names, index);                                       \
  }

SHORT_PARSER(getopt)
SHORT_PARSER(__posix_getopt)
LONG_PARSER(getopt_long)
LONG_PARSER(getopt_long_only)

int __real_argp_parse(const struct argp *parser, int argc, char **argv, unsigned flags, int *index,
                      void *input);
int __wrap_argp_parse(const struct argp *parser, int argc, char **argv, unsigned flags, int *index,
                      void *input) {
  if (parser && is_due())
    log_argp(parser);
  return __real_argp_parse(parser, argc, argv, flags, index, input);
}
#endif
