"""Files and data frames as batches of items."""
