"""`tare init`: a config template with settings inferred from the data."""
