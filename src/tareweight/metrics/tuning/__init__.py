"""Fitting a judge to labels from its candidates' verdicts, without any call."""
