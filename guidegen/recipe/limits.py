"""Bounds on input, far above real use, so that a runaway file is refused at once."""

FILE_BYTES = 4_000_000
NESTING = 40
NODES = 200_000
"""Values in one YAML file, with its aliases expanded."""
TEXT = 1_000_000
"""Characters that one template may give."""
PLAN_TEXT = 20_000_000
"""Characters in one YAML file with its aliases expanded, and in one plan."""
LOOP = 100_000
"""Turns of all the loops in one template."""
STEPS = 10_000
"""In one recipe, with shared steps put in."""
PLANS = 2_000
"""In one recipe."""
RECIPE_STEPS = 200_000
"""Plans times steps, in one recipe."""
GUIDE_BYTES = 1_000_000
"""Of a Markdown guide."""
GUIDE_LINES = 30_000
CHECKOUT_FILES = 100_000
"""In the copy of a repository that a plan runs in."""
CHECKOUT_BYTES = 2_000_000_000
