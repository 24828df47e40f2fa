"""Reading bash, running none of it."""
