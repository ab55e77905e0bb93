"""The result types of the commands. Their field names are the keys of `--json`."""
