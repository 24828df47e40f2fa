"""Judging what a step printed or wrote."""
