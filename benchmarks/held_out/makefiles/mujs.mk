mujs:
	$(CC) $(CFLAGS) -w $(filter-out one.c pp.c,$(wildcard *.c)) -lm -o $@
