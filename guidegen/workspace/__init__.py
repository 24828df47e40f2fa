"""The work folder: runs, the results that they share, and what they hold on the machine."""
