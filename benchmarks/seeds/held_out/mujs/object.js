var point = {x: 1, name: "a b"};
try { print(point.name.toUpperCase(), JSON.stringify(point)); } catch (e) { print(e); }
