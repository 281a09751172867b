# config.h has what configure finds on glibc. That takes ten times as long as the build.
FOUND := UNISTD_H LOCALE_H SETLOCALE DIRENT_H MALLOC_H UTIME UTIME_H MEMCPY MEMMOVE STRCHR
PARTS := indent args backup comments lexi parse globs code_io output utils handletoken

src/indent:
	printf '#define %s\n' 'PACKAGE "indent"' 'VERSION "2.2.12"' $(FOUND:%='HAVE_% 1') > config.h
	$(CC) $(CFLAGS) -w -DHAVE_CONFIG_H -DLOCALEDIR='"."' -I. -Isrc $(PARTS:%=src/%.c) -o $@
