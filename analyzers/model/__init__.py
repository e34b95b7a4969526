"""In what mode does this line run, and what are these values?

The model runs a file's code on abstract values, following calls across the project, and
announces what it meets as events. Rules and fixers query it and never work this out themselves.
"""
