"""Fields and files whose names or places suggest the wrong reading."""

import pytest

from detect.runs import ask, dialogue, rollouts, said, write_files
from rollout_dashboard.detect.detector import detect

ROWS = range(12)
THINGS = ("pears", "plums", "limes", "figs", "dates", "melons", "apples", "quinces")


def prose(n, verb="weigh"):
    first, second, third = (THINGS[n // 8**k % 8] for k in range(3))
    return f"We {verb} the {first} first, and then we {verb} the {second} beside the {third}."


def doubts(run):
    sources = detect(run).manifest["rollout_sources"]
    return " ".join(doubt for source in sources for doubt in source.get("doubts", ()))


def test_a_predicted_target_is_the_models_and_a_true_one_is_not(run):
    def row(n):
        texts = {"pred_target_text": prose(n), "true_target_text": prose(n, "count")}
        return {"source_text": prose(n, "pesons"), **texts}

    found = rollouts(write_files(run, {"out.jsonl": list(map(row, ROWS))}))
    assert [(said(r), r.meta["reference"]) for r in found] == [
        (prose(n), prose(n, "count")) for n in ROWS
    ]


@pytest.mark.parametrize("is_true_or_false", [True, False])
def test_a_label_is_no_score_where_replies_say_true_or_false(run, is_true_or_false):
    def row(n):
        reply = f"Answer: {n % 3 == 0}. " * is_true_or_false + prose(n)
        return {"question": ask(n), "response": reply, "label": n % 2 == 0}

    found = rollouts(write_files(run, {"out.csv": list(map(row, ROWS))}))
    assert [r.score for r in found] == [None if is_true_or_false else n % 2 == 0 for n in ROWS]


def test_keys_that_the_model_made_up_are_no_fields(run):
    def row(n):
        groups = {f"{THINGS[n % 8]} {'x' * (n // 8)} {head}": prose(n) for head in ("Actions", "A")}
        reason = " ".join(prose(n + k, "sort") for k in range(4))
        return {"question": ask(n), "reason": reason, "groups": {"all": 1} | groups, "score": n % 4}

    rows = list(map(row, range(40)))
    found = rollouts(write_files(run, {"out.json": rows}))
    assert [dialogue(r) for r in found] == [
        [("user", r["question"]), ("assistant", r["reason"])] for r in rows
    ]


def test_an_article_within_the_output_is_what_the_model_wrote(run):
    def row(n):
        article = " ".join(prose(n + k) for k in range(6))
        return {"question": ask(n), "output": {"article": article, "facts": [prose(n, "list")] * 2}}

    rows = list(map(row, ROWS))
    found = rollouts(write_files(run, {"articles.jsonl": rows}))
    assert all(row["output"]["article"] in said(r) for row, r in zip(rows, found, strict=True))


SIDE_FILES = {
    "ids.json": {"generated": [f"shop__basket-{100 + n}" for n in ROWS]},
    "hits.csv": [
        {"rank": n % 3, "docid": f"d{n}", "score": n / 20, "contents": prose(n, "cite") * 4}
        | {"query": ask(n // 3)}
        for n in range(60)
    ],
    "tests.csv": [
        {"comparison": f"{a} against the rest", "accuracy": n / 9, "p": n / 50, "items": 9 + n}
        for n, a in enumerate(THINGS)
    ],
}


@pytest.mark.parametrize("name", SIDE_FILES)
def test_ids_search_hits_and_statistics_are_no_rollouts(run, name):
    assert rollouts(write_files(run, {name: SIDE_FILES[name]})) == []


def test_lists_of_the_same_records_at_several_depths_are_all_read(run):
    def part(start, count):
        numbers = range(start, start + count)
        return {
            "n": count,
            "items": [{"question": ask(n), "generation": prose(n)} for n in numbers],
        }

    levels = {"L1": part(0, 5), "L2": part(10, 40)}
    topics = {"Ripe fruit": part(100, 6), "Dried fruit": part(200, 30)}
    write_files(run, {"out.json": {"by_level": levels, "utility": {"by_topic": topics}}})
    numbers = [*range(5), *range(10, 50), *range(100, 106), *range(200, 230)]
    assert sorted(map(said, rollouts(run))) == sorted(map(prose, numbers))


def test_exchanges_in_a_history_are_one_rollout(run):
    def row(n):
        turns = [
            {"user": {"message": ask(3 * n + k)}, "assistant": {"text": prose(3 * n + k)}}
            for k in range(3)
        ]
        return {"task_id": n, "message_history": turns}

    found = rollouts(write_files(run, {"out.jsonl": list(map(row, ROWS))}))
    assert list(map(said, found)) == ["\n".join(prose(3 * n + k) for k in range(3)) for n in ROWS]


@pytest.mark.parametrize("games", [12, 9])
def test_a_score_for_each_rollout_in_another_document_is_named(run, games):
    rows = [{"prompt": ask(n), "response": prose(n)} for n in ROWS]
    results = {"seed": 1, "games": [{"success": n % 2 == 0, "turns": n} for n in range(games)]}
    write_files(run, {"chats.jsonl": rows, "outcome.json": results})
    assert ("The scores in outcome.json" in doubts(run)) == (games == len(rows))


@pytest.mark.parametrize("shift", [0, 0.01])
def test_two_logs_with_the_same_scores_may_be_the_same_episodes(run, shift):
    trainer = [{"prompt": ask(n), "completion": prose(n), "reward": n / 7} for n in ROWS]
    env = [{"query": ask(n), "response": prose(n, "buy"), "score": n / 7 + shift} for n in ROWS]
    write_files(run, {"trainer.jsonl": trainer, "env.jsonl": env})
    assert ("an episode may count twice" in doubts(run)) == (not shift)


def test_lines_of_prose_are_read_with_a_warning_if_there_is_nothing_else(run):
    lines = [prose(n) for n in range(60)]
    write_files(run, {"test.de-en.en": "\n".join(lines), "train.de-en.en": "\n".join(lines[::-1])})
    assert list(map(said, rollouts(run))) == lines
    assert "Nothing shows that a model wrote these files." in doubts(run)


def printed(n):
    turns = [
        ("user", ask(n)),
        ("assistant", prose(n)),
        ("user", "Go on."),
        ("assistant", prose(-n)),
    ]
    return turns, "".join(f"{ {'role': role, 'content': text}!r}\n" for role, text in turns * 2)


def test_messages_printed_one_by_one_are_a_conversation_a_file(run, serve):
    games = range(1, 31)
    files = {f"{THINGS[n % 8]}{'x' * n}/dialog.txt": printed(n)[1] for n in games}
    files |= {name.replace("dialog", "choices"): "1 0 1\n" for name in files}
    found = rollouts(write_files(run, files))
    assert sorted(map(dialogue, found)) == sorted(printed(n)[0] * 2 for n in games)
    server = serve(run)
    (hit,) = server.get("rollouts", q=f'"{ask(7)}"')["rollouts"]
    assert len(server.get("rollout", key=hit["key"])["messages"]) == 8


def test_a_files_count_of_passes_is_no_rollouts_score(run):
    details = [{"prompt": ask(n), "response": prose(n)} for n in ROWS]
    write_files(run, {"out.json": {"summary": {"passed": 9, "total": 12}, "details": details}})
    assert [r.score for r in rollouts(run)] == [None] * len(details)


def test_each_checkpoint_names_the_reply_for_itself(run):
    files = {
        f"eval_iter{k}.json": [
            {"prompt": ask(n), f"llama-iter{k}": prose(n + 20 * k)} for n in ROWS
        ]
        for k in range(3)
    }
    found = rollouts(write_files(run, files))
    assert sorted(map(said, found)) == sorted(prose(n + 20 * k) for n in ROWS for k in range(3))


@pytest.mark.parametrize(("name", "is_doubted"), [("mood", True), ("reward", False)])
def test_a_score_that_only_its_values_suggest_is_doubted(run, name, is_doubted):
    rows = [{"prompt": ask(n // 4), "response": prose(n), name: n * 7 % 11 / 11} for n in range(24)]
    found = rollouts(write_files(run, {"out.jsonl": rows}))
    assert [r.score for r in found] == [row[name] for row in rows]
    assert ("by its values alone" in doubts(run)) == is_doubted


def test_a_folder_with_one_text_is_read_like_its_fuller_neighbours(run):
    texts = {
        f"{'ab'[n > 5]}/essay_{n}.txt": " ".join(map(prose, range(n, 60, 7))) for n in range(7)
    }
    assert sorted(map(said, rollouts(write_files(run, texts)))) == sorted(texts.values())


def test_the_first_samples_of_a_young_run_have_their_step(run):
    log = "".join(f"step {n:05}/00900 | loss: {9 - n / 10:.3f} | lr: 0.1\n" for n in range(1, 21))
    log += "".join(f"Prompt: {ask(n)}\nResponse: {prose(n)}\n" for n in range(6))
    assert [r.step for r in rollouts(write_files(run, {"train.log": log}))] == [20] * 6


def test_short_rewarded_texts_before_their_numbers_are_no_table_of_statistics(run):
    rows = [
        {"headline": prose(n)[:52] + f" ({n})", "reward": n % 5 / 4, "kl": n / 90, "length": 9 + n}
        for n in range(40)
    ]
    found = rollouts(write_files(run, {"out.csv": rows}))
    assert list(map(said, found)) == [row["headline"] for row in rows]
