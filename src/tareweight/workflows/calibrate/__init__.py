"""`tare calibrate`: the agreement of a judge with human raters."""
