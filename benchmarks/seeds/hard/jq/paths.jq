{"a": [1, {"b": null}]} | [paths], setpath(["a", 0]; 5), del(.a[0]), (try error("x") catch .), (tojson | fromjson)
