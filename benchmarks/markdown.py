"""Figures as the tables that the docs hold."""

import math


def print_table(title, header, rows, digits=2):
    def cell(value):
        return value if isinstance(value, str) else "" if math.isnan(value) else f"{value:.{digits}f}"

    print(f"{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |")
    print(flush=True)
