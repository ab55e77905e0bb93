"""`tare tune`: the best judge, and the cheapest good one, from candidates and human labels."""
