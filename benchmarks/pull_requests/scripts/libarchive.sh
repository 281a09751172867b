seeds() {
  mkdir "$OUT/read"
  for path in libarchive/test/*.uu; do
    perl -ne 'print unpack "u", $_ if /^begin / ... /^end$/ and !/^(begin |end$)/' "$path" \
      >"$OUT/read/$(basename "$path" .uu)"
  done
  find "$OUT/read" -type f -size +64k -delete
}

configure() {
  autoreconf -fi
  ./configure --disable-{shared,dependency-tracking,maintainer-mode,acl,xattr} \
    --without-{bz2lib,libb2,lz4,zstd,lzma,cng,openssl,xml2,expat}
}

build() {
  make_configured libarchive.la
  $CXX $CXXFLAGS -Ilibarchive contrib/oss-fuzz/libarchive_fuzzer.cc .libs/libarchive.a \
    $LIB_FUZZING_ENGINE -lz -o "$OUT/read"
}
