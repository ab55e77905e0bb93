"""The command line: arguments, a workflow, a rendering."""
