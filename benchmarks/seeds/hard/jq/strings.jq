"Hello, world" | (explode | implode), split(", "), indices("o"), ltrimstr("H"), "n=\(length)"
