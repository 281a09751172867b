1600000000 | gmtime | mktime | strftime("%Y-%m-%d")
