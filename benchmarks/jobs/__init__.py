"""`jobs`: `repro`, `patch` and `verify` on real crashes, Debian's fixes and real analysers."""
