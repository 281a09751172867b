"""A reader for each format in which analysers write.

They raise ValueError or msgspec.ValidationError with what is wrong.
"""
