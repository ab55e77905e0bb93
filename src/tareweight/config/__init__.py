"""The settings of `tare.yaml`, which the Python functions also take as keywords."""
