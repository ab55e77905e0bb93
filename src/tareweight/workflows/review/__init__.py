"""Human grading: the queues, the chances behind their labels, and what a person is shown."""
