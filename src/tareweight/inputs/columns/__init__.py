"""Mapping of column headers to item fields, by alias or by the `columns` setting."""
