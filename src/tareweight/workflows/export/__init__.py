"""`tare export`: the store as one table."""
