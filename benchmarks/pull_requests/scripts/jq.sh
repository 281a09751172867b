# A test is a program and an input. A backslash and a space end a string for FuzzedDataProvider.
seeds() {
  mkdir "$OUT"/{compile,execute,parse}
  awk -v RS= -F '\n' -v out="$OUT" '!/^[#%]/ {
    printf "%s", $1 >(out "/compile/" NR)
    printf "%s", $2 >(out "/parse/" NR)
    gsub(/\\/, "&&")
    printf "%s\\ %s\\ 0", $1, $2 >(out "/execute/" NR)
  }' tests/{jq,man}.test
}

configure() {
  autoreconf -fi
  ./configure --disable-{shared,dependency-tracking,docs,maintainer-mode} --without-oniguruma
  make src/{builtin.inc,config_opts.inc,version.h}
}

build() {
  make_configured libjq.la
  for name in compile parse; do
    $CC $CFLAGS -Isrc tests/jq_fuzz_$name.c .libs/libjq.a $LIB_FUZZING_ENGINE -lm -o "$OUT/$name"
  done
  $CXX $CXXFLAGS -Isrc tests/jq_fuzz_execute.cpp .libs/libjq.a $LIB_FUZZING_ENGINE -o "$OUT/execute"
}
