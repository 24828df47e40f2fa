"""A hand-written Markdown guide, read as a recipe."""
