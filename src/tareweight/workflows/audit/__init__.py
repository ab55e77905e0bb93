"""`tare audit`: test a judge for position bias, verbosity bias and insensitivity to content."""
