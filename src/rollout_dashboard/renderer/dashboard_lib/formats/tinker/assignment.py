"""The cheapest one-to-one pairing of rows with columns (the Hungarian method)."""

from __future__ import annotations

import math


def cheapest_pairing(costs: list[list[float]]) -> list[int]:
    """Each row's column. There must be at least as many columns as rows."""
    width = len(costs[0]) if costs else 0
    row_price, column_price = [0.0] * len(costs), [0.0] * (width + 1)
    owner = [-1] * (width + 1)  # the extra column holds the row that is being placed
    for row in range(len(costs)):
        owner[width], column = row, width
        slack, came_from = [math.inf] * width, [width] * width
        visited, unvisited = [width], list(range(width))
        while owner[column] >= 0:
            line, price = costs[owner[column]], row_price[owner[column]]
            for other in unvisited:
                if (reduced := line[other] - price - column_price[other]) < slack[other]:
                    slack[other], came_from[other] = reduced, column
            column = min(unvisited, key=slack.__getitem__)
            step = slack[column]
            for other in visited:
                row_price[owner[other]] += step
                column_price[other] -= step
            for other in unvisited:
                slack[other] -= step
            unvisited.remove(column)
            visited.append(column)
        while column != width:
            owner[column], column = owner[came_from[column]], came_from[column]
    columns = {row: column for column, row in enumerate(owner[:width])}
    return [columns[row] for row in range(len(costs))]
