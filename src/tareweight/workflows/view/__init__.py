"""`tare view`: the data of each page."""
