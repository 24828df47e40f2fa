"""From a failure to the version that brought it, and to a report that its makers can act on."""
