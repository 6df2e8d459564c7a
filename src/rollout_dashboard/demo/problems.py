"""The sample run's problems, each with a right and a wrong way to solve it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Solution:
    thoughts: tuple[str, ...]  # ways to think it through; an attempt takes one
    explanations: tuple[str, ...]
    arguments: dict[str, str]  # of the tool call that goes with it
    result: str
    answer: str


@dataclass(frozen=True)
class Problem:
    kind: str
    prompt: str
    tool: str
    right: Solution
    wrong: Solution


def _discount(random: Random) -> Problem:
    buyer, item = random.choice(
        [("school", "atlas"), ("clinic", "lamp"), ("choir", "music stand"), ("hostel", "blanket")]
    )
    count, price = random.randrange(12, 60, 2), random.randrange(10, 60, 10)
    percent, fee = random.choice([10, 15, 20, 25]), random.randrange(20, 80, 20)
    goods, kept = count * price, 1 - percent / 100

    def solution(expression: str, total: float, rule: str) -> Solution:
        return Solution(
            (
                f"{count} at ${price} each comes to ${goods}. {rule} So I need {expression}.",
                f"Taking {percent}% off leaves {100 - percent}%. {rule} List price is ${goods}.",
                f"Three parts here: list price, discount, delivery. {rule}",
            ),
            (
                f"The order lists at {count} × ${price} = ${goods}. {rule}\n\n"
                f"{expression} = {total:g}",
                f"1. List price: ${goods}\n2. {rule}\n3. Total: {expression} = **${total:g}**",
                f"{rule} Starting from ${goods}, the {buyer} ends up paying ${total:g}.",
            ),
            {"expression": expression},
            f"{total:g}",
            f"{total:g}",
        )

    return Problem(
        "arithmetic",
        f"A {buyer} orders {count} of the same {item} at ${price} each. It gets {percent}% off the "
        f"goods and pays ${fee} for delivery. What is the bill, in dollars?",
        "calculator",
        solution(f"{goods} * {kept:g} + {fee}", goods * kept + fee, "Delivery is not discounted."),
        solution(
            f"({goods} + {fee}) * {kept:g}",
            (goods + fee) * kept,
            "The discount comes off the whole bill.",
        ),
    )


def _counting(random: Random) -> Problem:
    team = random.choice(["relay squad", "review panel", "night crew", "quiz team"])
    people, chosen = random.randrange(7, 15), random.randrange(3, 6)

    def solution(function: str, count: int, rule: str) -> Solution:
        return Solution(
            (
                f"One place is taken, which leaves {chosen - 1} to fill from {people - 1}. {rule}",
                f"Does order matter? {rule} Besides the captain there are {people - 1}.",
            ),
            (
                f"Fix the captain, then fill {chosen - 1} places from {people - 1} people. {rule} "
                f"That gives {count:,} ways.",
                f"{rule} Only the {chosen - 1} open places matter, so the count is "
                f"{function}({people - 1}, {chosen - 1}) = {count}.",
            ),
            {"expression": f"{function}({people - 1}, {chosen - 1})"},
            str(count),
            str(count),
        )

    return Problem(
        "counting",
        f"A {team} of {chosen} is picked from {people} people, and must include the captain. "
        "How many different selections are there?",
        "calculator",
        solution("comb", math.comb(people - 1, chosen - 1), "A selection has no order."),
        solution("perm", math.perm(people - 1, chosen - 1), "Each place is filled in turn."),
    )


def _timetable(random: Random) -> Problem:
    start, end = random.sample(
        ["Northgate", "Saltmarsh", "Kiln Cross", "Ferry Point", "Overton"], 2
    )
    leaves, ride = random.randrange(420, 1000, 5), random.randrange(45, 170, 5)
    delay = random.randrange(10, 45, 5)

    def clock(minutes: int) -> str:
        return f"{minutes // 60:02}:{minutes % 60:02}"

    def solution(minutes: int, rule: str) -> Solution:
        arrival = clock(leaves + minutes)
        return Solution(
            (
                f"I need today's timetable for {start} before anything else. {rule}",
                f"Departure is {clock(leaves)}, but the journey time isn't given. {rule}",
            ),
            (
                f"The {clock(leaves)} from {start} normally takes {ride} minutes. {rule} "
                f"It reaches {end} at {arrival}.",
                f"{rule} Counting {minutes} minutes on from {clock(leaves)} gives {arrival}.",
            ),
            {"query": f"{start} to {end} {clock(leaves)}"},
            f"{start} → {end}\ndeparts  {clock(leaves)}\njourney  {ride} min\n"
            f"notice   track repairs add {delay} min today",
            arrival,
        )

    return Problem(
        "lookup",
        f"I'm taking the {clock(leaves)} train from {start} today. When will I get to {end}?",
        "search",
        solution(ride + delay, "Any service notice has to be added on."),
        solution(ride, "The scheduled time should be all that matters."),
    )


# What to write, its signature, a right and a wrong body, the idea behind each, and the failure.
_FUNCTIONS = (
    (
        "returns the median of a non-empty list",
        "median(xs)",
        ("s = sorted(xs)\nn = len(s)\nreturn (s[n // 2] + s[(n - 1) // 2]) / 2", "both middles"),
        ("return sorted(xs)[len(xs) // 2]", "the middle item"),
        "assert median([1, 2, 3, 4]) == 2.5, got 3",
    ),
    (
        "removes repeats from a list and keeps the order",
        "unique(xs)",
        ("return list(dict.fromkeys(xs))", "a dict, which remembers insertion order"),
        ("return list(set(xs))", "a set"),
        "assert unique([3, 1, 3, 2]) == [3, 1, 2], got [1, 2, 3]",
    ),
    (
        "says whether a year is a leap year",
        "is_leap(year)",
        ("return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)", "the century rule"),
        ("return year % 4 == 0", "divisibility by four"),
        "assert not is_leap(1900)",
    ),
    (
        "splits a list into pieces of length n, the last perhaps shorter",
        "chunks(xs, n)",
        ("return [xs[i:i + n] for i in range(0, len(xs), n)]", "a stepped range"),
        ("return [xs[i * n:(i + 1) * n] for i in range(len(xs) // n)]", "integer division"),
        "assert chunks([1, 2, 3], 2) == [[1, 2], [3]], got [[1, 2]]",
    ),
    (
        "rotates a list right by k places",
        "rotate(xs, k)",
        ("k %= len(xs) or 1\nreturn xs[-k:] + xs[:-k] if k else xs[:]", "k modulo the length"),
        ("return xs[-k:] + xs[:-k]", "two slices"),
        "assert rotate([1, 2, 3], 4) == [3, 1, 2], got [1, 2, 3]",
    ),
    (
        "counts the words in a text",
        "word_count(text)",
        ("return len(text.split())", "a split on any whitespace"),
        ("return len(text.split(' '))", "a split on spaces"),
        "assert word_count('') == 0, got 1",
    ),
    (
        "says whether a text's round brackets are balanced",
        "balanced(text)",
        (
            "depth = 0\nfor c in text:\n    depth += (c == '(') - (c == ')')\n"
            "    if depth < 0:\n        return False\nreturn depth == 0",
            "a running depth",
        ),
        ("return text.count('(') == text.count(')')", "a count of each bracket"),
        "assert not balanced(')(')",
    ),
    (
        "returns the second largest distinct number",
        "runner_up(xs)",
        ("return sorted(set(xs))[-2]", "the distinct values, sorted"),
        ("return sorted(xs)[-2]", "a plain sort"),
        "assert runner_up([5, 5, 2]) == 2, got 5",
    ),
    (
        "formats seconds as m:ss",
        "clock(seconds)",
        ("return f'{seconds // 60}:{seconds % 60:02}'", "a zero-padded remainder"),
        ("return f'{seconds // 60}:{seconds % 60}'", "the quotient and remainder"),
        "assert clock(65) == '1:05', got '1:5'",
    ),
    (
        "returns the largest sum of a non-empty run of numbers",
        "best_run(xs)",
        (
            "best = here = xs[0]\nfor x in xs[1:]:\n    here = max(x, here + x)\n"
            "    best = max(best, here)\nreturn best",
            "the best run ending at each item",
        ),
        ("return sum(x for x in xs if x > 0)", "the positive items"),
        "assert best_run([2, -5, 3]) == 3, got 5",
    ),
)


def _function(number: int) -> Problem:
    purpose, signature, right, wrong, failure = _FUNCTIONS[number % len(_FUNCTIONS)]
    name = signature.partition("(")[0]

    def solution(body: str, idea: str, result: str) -> Solution:
        code = f"def {signature}:\n    " + body.replace("\n", "\n    ")
        return Solution(
            (
                f"This can be done with {idea}. Edge cases are where it could go wrong.",
                f"A short function should do. I'd build `{name}` around {idea}.",
            ),
            (
                f"This version relies on {idea}.",
                f"`{name}` uses {idea}, and leaves its input unchanged.",
            ),
            {"code": code},
            result,
            f"\n```python\n{code}\n```\n",
        )

    return Problem(
        "code",
        f"Write a Python function `{signature}` that {purpose}.",
        "run_tests",
        solution(*right, "6 passed in 0.02s"),
        solution(*wrong, f"FAILED test_{name}: {failure}\n1 failed, 5 passed in 0.03s"),
    )


def problems(random: Random, count: int) -> list[Problem]:
    """Problems of each kind in turn, no two alike."""
    found: dict[str, Problem] = {}
    while (number := len(found)) < count:
        makers = (_discount, lambda _: _function(number // 4), _timetable, _counting)
        problem = makers[number % 4](random)
        found.setdefault(problem.prompt, problem)
    return list(found.values())
