"""Stand-ins for a model, so that the example needs no key."""

import re

QUANTITY = re.compile(r"(\d+) (months|Monaten|grams|Gramm)")


def grade_faithfulness(question, answer, row):
    if row["product"] not in answer or not QUANTITY.search(answer):
        return False, f"It states nothing about {row['product']}."
    supported_numbers = set(re.findall(r"\d+", " ".join(row["context"])))
    for number, unit in QUANTITY.findall(answer):
        if number not in supported_numbers:
            return False, f"No passage supports {number} {unit}."
    return True, "Every quantity is in the passages."


def grade_completeness(question, answer, row):
    units = {unit for _, unit in QUANTITY.findall(answer)}
    if row["product"] in answer and len(units) >= 2:
        return True, "It gives the warranty and the weight."
    return False, f"It does not give both the warranty and the weight of {row['product']}."
