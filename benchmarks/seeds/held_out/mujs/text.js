var words = "one two".split(/ +/);
if (words.length > 1) print(words.join("-"), new Date(0).getTime());
