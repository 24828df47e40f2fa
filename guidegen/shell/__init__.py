"""One live bash: its processes, its output and what they use."""
