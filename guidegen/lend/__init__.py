"""Make the most of a GPU that someone lends for a few minutes."""
