[{"name": "a", "n": 1}, {"name": "b", "n": 2}] | map(select(.n > 1) | .name) | join(",") | @base64
