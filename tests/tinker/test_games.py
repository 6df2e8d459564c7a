"""Interleaved games: what is certain stays exact, and every guess is marked."""

import itertools
from random import Random

import logtrees as lt
import pytest
from logtrees import read, said

from rollout_dashboard.renderer.dashboard_lib.formats.tinker.assignment import cheapest_pairing


def write_games(run, seed, *, count=6, with_details=True, words=None):
    """Play games at once, and return each one's questions with whether it was won."""
    random, events, episodes, games = Random(seed), [], [], []
    for game in range(count):
        turns, won, clock, observed, lengths = random.randint(1, 6), game % 2, 0, 50, []
        games.append(([], won))
        for turn in range(1, turns + 1):
            size = words(game) if words else random.randint(1, 4)
            question = " ".join([f"g{game}t{turn}"] * size)
            lines = [f"Turn {turn} - Player: {question}", f"Turn {turn} - Answerer: no"]
            if turn == turns:
                lines.append(f"Game Over - Secret: kite, Won: {'✗✓'[won]}, Turns: {turns}")
            clock += random.lognormvariate(0, 0.7)
            events.append((clock, lines))
            games[-1][0].append(question)
            lengths.append((observed, size + 1))
            observed += size + 9
        episodes.append(lt.episode(won, *lengths))
    paragraphs = [lt.text(line) for _, lines in sorted(events) for line in lines]
    closing = [lt.details(*episodes)] if with_details else []
    lt.write_logtree(run / "iteration_1" / "train", lt.group(paragraphs, closing))
    return games


@pytest.mark.parametrize("with_details", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_every_exchange_is_used_once_and_every_wrong_link_is_marked(run, seed, with_details):
    games = write_games(run, seed, count=2 + seed % 7, with_details=with_details)
    rollouts = read(run).rollouts
    asked = [question for rollout in rollouts for question in said(rollout)[::2]]
    assert sorted(asked) == sorted(question for questions, _ in games for question in questions)
    endings = {(said(r)[-2], len(r.messages) // 2, r.score) for r in rollouts}
    assert endings == {(questions[-1], len(questions), won) for questions, won in games}
    for rollout in rollouts:
        for before, after in itertools.pairwise(rollout.messages[::2]):
            assert before["content"][:2] == after["content"][:2] or "guessed" in after
        if "traj_idx" in rollout.meta:
            assert said(rollout)[-2].startswith(f"g{rollout.meta['traj_idx']}")


@pytest.mark.parametrize("seed", range(5))
def test_distinct_lengths_rebuild_every_game(run, seed):
    games = write_games(run, seed, words=lambda game: 1 + 2 * game)
    assert sorted(said(r)[::2] for r in read(run).rollouts) == sorted(q for q, _ in games)


def test_a_lone_game_has_no_guesses(run):
    write_games(run, 0, count=1)
    (game,) = read(run).rollouts
    assert len(game.messages) > 2
    assert not any("guessed" in message for message in game.messages)
    assert (game.id, game.task, game.detail) == ("g0-t0", "kite", None)


def test_the_log_as_written_is_offered(run):
    games = write_games(run, 1)
    log = next(r.detail["group_log"] for r in read(run).rollouts if r.detail)
    assert len(log) == sum(2 * len(questions) + 1 for questions, _ in games)
    assert (log[0]["role"], log[0]["name"]) == ("assistant", "Turn 1 - Player")
    (whole,) = read(run, form="group_turns").rollouts
    assert (whole.messages, whole.score, whole.id) == (log, 0.5, "g0")


def test_a_game_cut_short_is_kept_without_a_score(run):
    lines = ["Turn 1 - Player: a", "Turn 1 - Answerer: no", "Turn 1 - Player: b"]
    lines += ["Turn 1 - Answerer: yes", "Game Over - Secret: b, Won: ✓, Turns: 1"]
    lt.write_logtree(run / "train", lt.group([lt.text(line) for line in lines]))
    found = [(said(r), r.score) for r in read(run).rollouts]
    assert found == [(["a", "no"], None), (["b", "yes"], 1)]


@pytest.mark.parametrize("seed", range(30))
def test_the_pairing_is_as_cheap_as_any(seed):
    random = Random(seed)
    rows = random.randint(1, 5)
    width = rows + seed % 2
    costs = [[random.randint(0, 9) for _ in range(width)] for _ in range(rows)]

    def total(columns):
        return sum(line[column] for line, column in zip(costs, columns, strict=True))

    chosen = cheapest_pairing(costs)
    assert len(set(chosen)) == rows
    assert total(chosen) == min(map(total, itertools.permutations(range(width), rows)))
