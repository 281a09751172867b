function sum(list) { var total = 0; for (var i = 0; i < list.length; i++) total += list[i]; return total; }
print(sum([1, 2, 3]));
