seeds() {
  mkdir "$OUT/libpng_read_fuzzer"
  find contrib/pngsuite contrib/testpngs -name '*.png' -exec cp {} "$OUT/libpng_read_fuzzer" \;
}

configure() { :; }

build() { bash -eu contrib/oss-fuzz/build.sh; }
