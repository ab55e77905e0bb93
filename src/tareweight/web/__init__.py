"""The local site of `tare view` and `tare review`."""
