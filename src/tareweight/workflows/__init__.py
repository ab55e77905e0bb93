"""One package for each command. Each loads data, calls the layers below, and stores a result."""
