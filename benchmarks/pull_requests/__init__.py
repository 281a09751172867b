"""`leofuzz ci` beside libFuzzer, on real fixes and their reversals."""
