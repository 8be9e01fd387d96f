import json
import random
import re
from itertools import pairwise

import pytest

import promptgauge as pg
from tests.fitting import conversations as c

QUESTION = "Can we terminate early? Thanks."
BRIEF = "<context>\nOur firm acts for the customer, which is a regulated bank, and never for the supplier.\n</context>"
FORMS = ["<document>\n{}\n</document>", "```\n{}\n```", "Here is the contract:\n\n{}", "{}"]


def numbered(chance, count, longest=8):
    """Paragraphs in which every sentence has a number of its own."""
    numbers = iter(range(10**6))
    sizes = [chance.randint(2, longest) for _ in range(count)]
    return [" ".join(f"S{next(numbers)}x {c.prose(chance, 1).strip()}" for _ in range(size)) for size in sizes]


def numbers_in(value):
    return [int(number) for number in re.findall(r"S(\d+)x", json.dumps(value))]


def texts(body):
    return "\n".join(value for each in c.objects_in(body) for value in each.values() if isinstance(value, str))


@pytest.mark.parametrize("seed", range(30))
def test_the_pieces_each_fit_and_together_hold_every_paragraph_in_order(seed):
    chance = random.Random(seed)
    name, overlap, paragraphs = chance.choice(list(c.WRITERS)), chance.choice([0, 0, 40, 0.2]), numbered(chance, 40)
    listed = "\n".join(f"<doc>{paragraph}</doc>" for paragraph in paragraphs)
    document = chance.choice([listed, *(form.format("\n\n".join(paragraphs)) for form in FORMS)])
    turns = [c.User("Hello."), c.Reply("Good morning."), c.User(f"{document}\n\n{QUESTION}")]
    request, model = c.WRITERS[name](f"{c.SYSTEM}\n{BRIEF}", turns), c.MODELS[name]
    limit = pg.count(c.WRITERS[name](c.SYSTEM, turns[:1]), model).total + chance.randint(900, 1800)
    pieces = pg.split(request, model, limit=limit, overlap=overlap)
    for piece in pieces:
        c.assert_valid(piece.request, name)
        assert pg.count(json.dumps(piece.request), model).high <= piece.available < limit - 200
        assert all(words in texts(piece.request) for words in (BRIEF, QUESTION, "Good morning."))
    held = [[n for n, each in enumerate(paragraphs) if each in texts(piece.request)] for piece in pieces]
    assert len(pieces) > 1 and list(dict.fromkeys(n for own in held for n in own)) == list(range(40))
    # A short first paragraph of an unmarked text may be an instruction, so every piece has it.
    shared = [len(set(first) & set(second) - {0}) for first, second in pairwise(held)]
    assert all(shared) if overlap else not any(shared)
    assert all(piece.breakdown.high > piece.available - 350 for piece in pieces[:-1])


@pytest.mark.parametrize("joint", ["\n", " "])
def test_a_paragraph_that_is_too_long_is_divided(joint):
    text = joint.join(numbered(random.Random(0), 40))
    pieces = pg.split(f"<document>{text}</document>\nSum it up.", "gpt-4o", limit=500)
    assert [n for piece in pieces for n in numbers_in(piece.request)] == numbers_in(text)


def test_text_without_spaces_loses_no_character():
    text = "港口🦜e\u0301" * 500
    pieces = pg.split(f"Say:{text}", "gpt-4o", limit=200, passages=[text])
    kept = [piece.request["messages"][0]["content"].removeprefix("Say:") for piece in pieces]
    assert "".join(kept) == text and not any(each.startswith("\u0301") for each in kept)


def test_search_hits_stay_valid_json_and_earlier_turns_passages_are_shared_out_too():
    paragraphs = numbered(random.Random(1), 60)
    hits = {"hits": [{"text": "\n\n".join(paragraphs[30:50])}, *({"text": each} for each in paragraphs[50:])]}
    first = c.User("<document>{}</document>".format("\n\n".join(paragraphs[:30])))
    request = c.chat(c.SYSTEM, [first, c.Reply("Read."), c.User("Why?"), c.Reply(calls=[("a", "search", {}, hits)])])
    pieces = pg.split(request, limit=1200)
    assert [n for piece in pieces for n in numbers_in(piece.request)] == numbers_in(paragraphs)
    assert all(json.loads(piece.request["messages"][-1]["content"])["hits"] for piece in pieces)


def test_a_provider_that_counts_more_gets_smaller_pieces():
    text = "\n\n".join(numbered(random.Random(2), 30))
    pieces = pg.split(text, "gpt-4o", limit=800, counter=lambda request, model: pg.count(request, model).total * 2)
    assert all(pg.count(piece.request, "gpt-4o").total * 2 <= 784 for piece in pieces)
    assert {n for piece in pieces for n in numbers_in(piece.request)} == set(numbers_in(text))


def test_a_request_that_fits_is_one_piece_and_one_that_cannot_be_split_says_why():
    request = c.chat(c.SYSTEM, [c.User(f"<doc>{c.prose(random.Random(0), 200)}</doc>\nWhy?")])
    assert [piece.request for piece in pg.split(request)] == [request]
    for options in ({"limit": 230}, {"limit": 1000, "passages": []}):
        with pytest.raises(pg.FixedCostError, match="a piece must hold"):
            pg.split(request, **options)
    for overlap in (-1, "some", 900):
        with pytest.raises(pg.InputError, match="overlap"):
            pg.split(request, limit=1000, overlap=overlap)


def test_a_short_document_that_a_fit_would_spare_is_split():
    pieces = pg.split(
        "<document>" + "賃料は毎月一日に支払う。\n\n" * 100 + "</document>\nSum it up.", "gpt-4o", limit=500
    )
    assert len(pieces) > 1 and sum(texts(piece.request).count("賃料") for piece in pieces) == 100
