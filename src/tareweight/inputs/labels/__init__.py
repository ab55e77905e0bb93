"""Reading of human labels and recorded verdicts, by criterion and by judge."""
