# For a real judge, set `judge: provider/name` and remove the `python` keys: both criteria have built-in rubrics.
criteria:
  faithfulness: {python: judge.py:grade_faithfulness, version: 1}
  completeness: {python: judge.py:grade_completeness, version: 1}
