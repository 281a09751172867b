# The tarball has no configure. These are Makefile.am's two generated files, and what configure
# finds on glibc, less regular expressions.
FOUND := MEMMEM MKSTEMP ISATTY STRPTIME STRFTIME TIMEGM GMTIME_R LOCALTIME_R GETTIMEOFDAY \
  TM_TM_GMT_OFF __THREAD ALLOCA_H FLOOR SQRT POW LOG EXP FABS ROUND CEIL
PARTS := builtin bytecode compile execute jq_test jv jv_alloc jv_aux jv_dtoa jv_file jv_parse \
  jv_print jv_unicode linker locfile util lexer parser main

jq:
	echo '#define JQ_VERSION "1.6"' > src/version.h
	sed -e 's/\\/\\\\/g' -e 's/"/\\"/g' -e 's/^/"/' -e 's/$$/\\n"/' src/builtin.jq > src/builtin.inc
	$(CC) $(CFLAGS) -w -D_GNU_SOURCE -DIEEE_8087 $(FOUND:%=-DHAVE_%) -I. $(PARTS:%=src/%.c) -lm -o $@
