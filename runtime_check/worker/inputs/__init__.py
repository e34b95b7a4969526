"""Finding the inputs on which to compare two sides."""
