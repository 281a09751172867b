seeds() {
  mkdir "$OUT/rgba"
  find test/images -name '*.tif*' -size -64k -exec cp {} "$OUT/rgba" \;
}

configure() {
  autoreconf -fi
  ./configure --disable-{shared,dependency-tracking,maintainer-mode} \
    --disable-{jpeg,old-jpeg,jbig,lerc,lzma,zstd,webp,libdeflate}
}

build() {
  make_configured -C libtiff libtiff.la
  $CXX $CXXFLAGS -Ilibtiff contrib/oss-fuzz/tiff_read_rgba_fuzzer.cc libtiff/tif_stream.cxx \
    libtiff/.libs/libtiff.a $LIB_FUZZING_ENGINE -lz -o "$OUT/rgba"
}
