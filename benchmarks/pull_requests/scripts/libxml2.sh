# Debian leaves out its test files.
seeds() {
  mkdir -p test/schemas
  cp "$(dirname "$0")"/../seeds/hard/xmllint/*.xsd test/schemas
  cp "$(dirname "$0")"/../seeds/hard/xmllint/*.xml doc/examples/test?.xml python/tests/*.{xml,dtd} test
  configure
  make CFLAGS=-O0 libxml2.la
  make -C fuzz seed/{regexp,schema,xml}.stamp
  cp -r fuzz/seed/{regexp,schema,xml} "$OUT"
}

configure() {
  ./configure --disable-{shared,dependency-tracking,maintainer-mode} \
    --without-{python,http,ftp,zlib,lzma,icu,modules,threads}
}

build() {
  make_configured libxml2.la
  for name in regexp schema xml; do
    $CC $CFLAGS -Iinclude -I. fuzz/{$name,fuzz}.c .libs/libxml2.a $LIB_FUZZING_ENGINE -lm -o "$OUT/$name"
    cp fuzz/$name.dict "$OUT"
    printf '[libfuzzer]\nmax_len = 80000\n' >"$OUT/$name.options"
  done
}
