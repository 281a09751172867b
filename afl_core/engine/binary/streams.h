// zlib and gzip streams whose content is one stored block, so that it stands in the input as it is:
//
//   header  01  LEN  ~LEN  content  Adler-32, or CRC-32 and the length    (RFC 1950 to 1952)
#ifndef LEOFUZZ_STREAMS_H
#define LEOFUZZ_STREAMS_H

#include "layout.h"

// Adds a span for the content of each, in place of any that the layout has for its length.
void lf_find_streams(struct lf_layout *layout, struct lf_bytes input);
// Writes each one's length and checksum anew.
void lf_seal_streams(const struct lf_layout *layout, struct lf_bytes input);

#endif
