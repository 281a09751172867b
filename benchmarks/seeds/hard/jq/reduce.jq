def sum(f): reduce f as $x (0; . + $x); [range(5)] | sum(.[]), .[1:3], (.[0] |= . + 1)
