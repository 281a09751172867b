# What its CMakeLists.txt defines, less translations and settings files.
DEFINES := SUPPORT_LOCALIZATIONS=0 SUPPORT_CONSOLE_APP=1 LIBTIDY_VERSION=\"5.6.0\" RELEASE_DATE=\"2017\"

tidy:
	$(CC) $(CFLAGS) -w $(DEFINES:%=-D%) -Iinclude -Isrc src/*.c console/tidy.c -o $@
