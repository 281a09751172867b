"""A reader for each format in which analysers write. They raise ValueError with what is wrong."""
