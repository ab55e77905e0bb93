"""How pairwise and rubric judges are shown an altered answer, and how their verdicts on it are scored."""
