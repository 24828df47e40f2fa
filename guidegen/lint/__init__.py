"""What is legal in a recipe, and misleads."""
