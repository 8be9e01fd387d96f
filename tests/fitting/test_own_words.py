"""A fit takes from the largest material, and leaves the user's short texts and questions whole."""

import random
import unicodedata

import pytest

import promptgauge as pg
from promptgauge.fitting.shortening import TRUNCATED
from promptgauge.inputs.passages.own_words import has_question_mark
from tests.fitting import conversations as c


def paragraphs(count, seed=0):
    return "\n\n".join(" ".join(c.prose(random.Random(seed * 1000 + n), 3).split()) for n in range(count))


def user(content, system=None):
    messages = [{"role": "user", "content": content}]
    return {
        "model": "claude-sonnet-4-5",
        "max_tokens": 100,
        "messages": messages,
        **({"system": system} if system else {}),
    }


def sent(fitted):
    return "\n".join(part.text for part in fitted.breakdown.parts)


def texts(body):
    return "\n".join(value for each in c.objects_in(body) for value in each.values() if isinstance(value, str))


def attached(text):
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}


def without(request, tokens, **options):
    return pg.fit(request, "gpt-4o", limit=pg.count(request, "gpt-4o").high + 100 - tokens, margin=0, **options)


DOCUMENT, OTHER = paragraphs(70), paragraphs(70, 1)
WRAPPINGS = [
    *(f"<{tag}>\n{{}}\n</{tag}>" for tag in ("context", "document", "email", "text", "sources", "reference")),
    "<documents><document>{}</document></documents>",
    "Here is the text:\n```\n{}\n```",
    'The document says:\n"""\n{}\n"""',
    "See this text.\n~~~\n{}\n~~~",
    "The context is below.\n-----\n{}\n-----",
    "Context:\n{}",
    "## Document\n{}",
    "Source: {}",
    "Use the following context.\n{}",
]
CLOSED = ["<document>\n{}\n</document>", "<context>\n{}\n</context>", '"""\n{}\n"""', "```\n{}\n```"]


@pytest.mark.parametrize("seed", range(60))
def test_short_texts_in_any_wrapping_stay_whole_beside_a_long_document(seed):
    chance = random.Random(seed)
    shorts = [paragraphs(chance.choice([1, 1, 2, 4, 6]), seed + 10 + 200 * n) for n in range(3)]
    system, before, after = (chance.choice(WRAPPINGS).format(text) for text in shorts)
    before = chance.choice(["", f"{before}\n\nThe main one follows.\n\n"])
    document = chance.choice([*CLOSED, "{}", None])
    closing = f"\n\nThe vendor has also sent this.\n\n{after}\n\nDoes it conflict with the rest?"
    content = before + document.format(DOCUMENT) + closing if document else None
    content = content or [attached(DOCUMENT), {"type": "text", "text": before + closing}]
    request = user(content, f"You review contracts.\n\n{system}")
    fitted = without(request, chance.randint(200, 1900), order=chance.choice(["first", "last", "even"]))
    kept = texts(fitted.request)
    assert fitted.dropped and fitted.request["system"] == request["system"] and "Does it conflict" in kept
    assert shorts[2] in kept and (not before or shorts[1] in kept)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_lone_short_passage_is_never_cut_unless_it_is_named(wrapping):
    clause = paragraphs(6).replace("\n\n", " ")
    for request in (user(f"{wrapping.format(clause)}\n\nIs it fair?"), user("Is it fair?", wrapping.format(clause))):
        with pytest.raises(pg.FixedCostError):
            without(request, 60)
        assert without(request, 60, passages=[clause]).dropped


def test_a_much_smaller_passage_is_touched_only_when_the_larger_is_gone():
    brief = paragraphs(16, 2)
    request = user(f"<document>{DOCUMENT}</document>\nIs it fair?", f"<context>{brief}</context>")
    size = max(part.tokens for part in pg.count(request, "gpt-4o").parts)
    whole, cut = without(request, size - 100), without(request, size + 200)
    assert brief in whole.request["system"] and not any("system prompt" in each for each in whole.warnings)
    assert DOCUMENT[:40] not in sent(cut) and brief[:200] in cut.request["system"]
    assert any("system prompt was cut" in each for each in cut.warnings)


def test_passages_of_like_size_give_way_from_the_largest_and_then_together():
    smaller = paragraphs(50, 1)
    request = user(f"<contract>{DOCUMENT}</contract>\n<report>{smaller}</report>\nCompare them.")
    assert smaller in sent(without(request, 300))
    first, second = (each.kept_tokens for each in without(request, 3000).dropped)
    assert first == pytest.approx(second, rel=0.1)


@pytest.mark.parametrize("form", ["<documents>{}</documents>", "{}"])
def test_a_list_keeps_its_order_whatever_its_sizes(form):
    hits = [paragraphs(size, size) for size in (20, 3, 4, 2)]
    kept = sent(without(user(form.format("\n".join(f"<doc>{hit}</doc>" for hit in hits)) + "\nWhy?"), 200))
    assert hits[0] in kept and hits[1] in kept and hits[3][:60] not in kept


def test_a_short_list_can_be_cut_where_it_is_the_only_material():
    hits = "\n".join(f"<doc>{paragraphs(1, seed)}</doc>" for seed in range(4))
    assert without(user(f"{hits}\nWhy?"), 60).dropped


def test_earlier_turns_passages_do_not_crowd_out_the_document_that_is_asked_about():
    earlier = [
        entry for n in range(8) for entry in (c.User(f"<doc>{paragraphs(14, n + 2)}</doc>\nWhy?"), c.Reply("So."))
    ]
    request = c.chat(c.SYSTEM, [*earlier, c.User(f"<doc>{DOCUMENT}</doc>\nAnd this?")])
    assert DOCUMENT[:3500] in sent(pg.fit(request, limit=3500))


def test_a_list_of_tasks_stays_beside_a_document_and_after_one():
    tasks = "\n".join(f"{n}. Penalty under topic {n}, the section that sets it, and who pays. " * 2 for n in range(20))
    tasks = f"Answer each of these.\n\n{tasks.strip()}"
    for content in ([attached(DOCUMENT), {"type": "text", "text": tasks}], f"{DOCUMENT}\n\n{tasks}"):
        assert tasks in texts(pg.fit(user(content), limit=2600).request)


@pytest.mark.parametrize("gap", ["\n\n", "\n", "\r\n\r\n"])
@pytest.mark.parametrize(
    "question",
    [
        "Which of these two versions favours the supplier? Be brief.",
        "这两个版本哪个对供应商更有利？",
        "أي النسختين في صالح المورد؟",
        "Ποια εκδοχή ευνοεί τον προμηθευτή;",
        "Ո՞ր տարբերակն է ձեռնտու մատակարարին։",
        "የትኛው ስሪት ለአቅራቢው ይጠቅማል፧",
        "どちらが供給者に有利ですか。",
        "which one is better for us",
        "Ni toleo gani linampendelea msambazaji",
    ],
)
def test_a_question_between_two_texts_stays_and_both_keep_their_start(question, gap):
    text = f"{DOCUMENT}\n\n{question}\n\n{OTHER}".replace("\n\n", gap)
    fitted = pg.fit(text, "gpt-4o", limit=1500)
    kept, [cut] = fitted.request["messages"][0]["content"], fitted.dropped
    assert question in kept and OTHER[:100] in kept and kept.count(TRUNCATED) == 2 and fitted.breakdown.high > 1350
    assert question not in cut.text and question in cut.kept_after and "rests on a guess" in fitted.warnings[0]


@pytest.mark.parametrize("form", ["Context:\n{}\n\n{}\n\n{}", "Document 1:\n{}\n\n{}\n\nDocument 2:\n{}"])
def test_a_question_stays_among_items_that_no_mark_closes(form):
    question = "Which of these two versions favours the supplier, and which would you advise a small bank to sign?"
    assert question in sent(pg.fit(form.format(paragraphs(18), question, paragraphs(18, 1)), "gpt-4o", limit=600))


def test_an_interview_keeps_its_questions_while_they_fit_and_says_when_they_do_not():
    interview = "\n\n".join(f"And what happened on day {n}?\n\n{paragraphs(1, n)}" for n in range(100))
    roomy, tight = (pg.fit(interview, "gpt-4o", limit=limit) for limit in (3500, 700))
    assert sent(roomy).count("And what happened") == 100 and "question mark" not in str(roomy.warnings)
    assert interview[:1000] in texts(tight.request) and "with a question mark went" in str(tight.warnings)


def test_a_cut_in_tagged_or_named_text_is_no_guess():
    for fitted in (
        without(user(f"<document>{DOCUMENT}</document>\nWhy?"), 500),
        without(user(f"{DOCUMENT}\n\nWhy?"), 500, passages=[DOCUMENT]),
        pg.assemble("gpt-4o", system=f"<context>{paragraphs(12, 1)}</context>", passages=[DOCUMENT], limit=1500),
    ):
        assert len(fitted.dropped) == 1 and "guess" not in str(fitted.warnings)


def test_a_question_mark_is_any_in_unicode_but_not_one_in_code():
    marks = [mark for mark in map(chr, range(0x20000)) if "QUESTION MARK" in unicodedata.name(mark, "")]
    signs = {mark for mark in marks if unicodedata.category(mark) == "Po"}
    assert len(signs) > 15 and all(has_question_mark(f"So{mark}") for mark in signs)
    assert not any(map(has_question_mark, ["One; two.", "See a.org/b?c=1", "read(f)?;", "x = a ? b : c", "(?:a)"]))
