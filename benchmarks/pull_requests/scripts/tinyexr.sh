seeds() {
  mkdir "$OUT/fuzz"
  cp test/unit/regression/*.exr "$OUT/fuzz"
}

configure() { :; }

build() {
  $CXX $CXXFLAGS -I. test/fuzzer/fuzz.cc $LIB_FUZZING_ENGINE -lz -o "$OUT/fuzz"
}
