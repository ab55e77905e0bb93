"""The queries of `tare view`."""
