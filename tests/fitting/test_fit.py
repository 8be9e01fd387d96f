import json
import pickle
import random
from dataclasses import replace

import pytest

import promptgauge as pg
from promptgauge.apis.editing.edits import OMITTED
from promptgauge.catalog import resolve
from promptgauge.core.errors import ProviderError
from promptgauge.fitting.confirmed import KnownCount
from promptgauge.fitting.shortening import TRUNCATED
from tests.fitting import conversations as c


def text(sentences, seed=0):
    return c.prose(random.Random(seed), sentences)


def chat(*entries, system=c.SYSTEM):
    return c.chat(system, list(entries))


def turns(count):
    return [entry for n in range(count) for entry in (c.User(f"Question {n}?"), c.Reply(text(4, n)))]


def tagged(passages):
    return "\n".join(f'<doc id="{n}">\n{passage}\n</doc>' for n, passage in enumerate(passages))


def contents(fitted):
    return [message["content"] for message in fitted.request["messages"]]


def fit_to(request, room, model=None, **options):
    return pg.fit(request, model, limit=room + 200, margin=0, **options)


PASSAGES = [text(8, seed) for seed in range(100, 120)]
DOCUMENT = text(300)
LONG_CHAT = chat(*turns(40), c.User(c.QUESTION))


def test_a_request_that_fits_comes_back_as_an_unchanged_copy_without_its_wrapper():
    fitted = pg.fit({"custom_id": "1", "body": LONG_CHAT})
    assert (fitted.request, fitted.dropped, fitted.dropped_passages) == (LONG_CHAT, [], 0)
    assert fitted.request["messages"][0] is not LONG_CHAT["messages"][0]


def test_history_keeps_as_many_of_the_newest_turns_as_fit():
    fitted = fit_to(LONG_CHAT, 1000)
    kept = fitted.request["messages"][1:]
    assert kept == LONG_CHAT["messages"][-len(kept) :]
    one_more = {**LONG_CHAT, "messages": LONG_CHAT["messages"][:1] + LONG_CHAT["messages"][-len(kept) - 2 :]}
    assert fitted.breakdown.high <= 1000 < pg.count(one_more).high
    assert [each.path for each in fitted.dropped] == [f"messages[{n}].content" for n in range(1, 82 - len(kept))]


def test_a_tagged_document_is_cut_at_a_sentence_and_keeps_what_is_around_it():
    before, after = "<contract>\n", "\n</contract>\nSum it up."
    fitted = fit_to(chat(c.User(before + DOCUMENT + after)), 1500)
    message = contents(fitted)[-1]
    kept = message.removeprefix(before).removesuffix(after)
    assert message == before + kept + after and DOCUMENT.startswith(kept) and kept.endswith(".")
    assert fitted.breakdown.high > 1450 and kept + fitted.dropped[0].text == DOCUMENT
    assert (fitted.dropped[0].kept_before, fitted.dropped[0].kept_after) == (kept, after)
    assert ([each.action for each in fitted.dropped], fitted.dropped_passages) == (["cut"], 0)


def test_a_document_that_is_now_short_is_still_a_passage():
    fitted = fit_to(chat(c.User(f"Summarise this:\n\n{DOCUMENT}")), 400)
    assert fitted.breakdown.components["passages"] > 30


def test_a_cut_never_divides_a_character():
    for room in range(2, 12):
        fixed = pg.count("Say: ", "gpt-4o").high
        fitted = pg.fit("Say: ok" + "🦜" * 9, "gpt-4o", passages=["ok" + "🦜" * 9], limit=fixed + room, margin=0)
        assert ("Say: ok" + "🦜" * 9).startswith(contents(fitted)[0])
    assert "🦜" in contents(fitted)[0]


@pytest.mark.parametrize("in_system", [False, True])
def test_passages_stay_in_rank_order_and_take_their_tags_with_them(in_system):
    context = f"<documents>\n{tagged(PASSAGES)}\n</documents>"
    request = (
        chat(c.User(c.QUESTION), system=f"Be brief.\n{context}")
        if in_system
        else chat(c.User(f"{context}\n{c.QUESTION}"))
    )
    fitted = fit_to(request, 1000)
    kept = "".join(contents(fitted))
    count = kept.count("<doc ")
    assert 3 < count < 20 and tagged(PASSAGES[: count - 1]) in kept and "</doc>\n</documents>" in kept
    assert fitted.dropped_passages == 20 - count


def test_the_order_is_an_option():
    request = chat(c.User(f"{tagged(PASSAGES)}\n{c.QUESTION}"))
    last, even = (contents(fit_to(request, 1500, order=order))[-1] for order in ("last", "even"))
    assert PASSAGES[-1] in last and PASSAGES[0][:40] not in last
    assert even.count("<doc ") == 20 and not any(passage in even for passage in PASSAGES)


def test_given_passages_rank_as_given_and_leave_no_empty_tags():
    request = chat(c.User(f"{tagged(PASSAGES)}\n{c.QUESTION}"))
    fitted = fit_to(request, 600, passages=[PASSAGES[7], PASSAGES[19], *PASSAGES, "not there"])
    kept = contents(fitted)[-1]
    assert PASSAGES[7] in kept and PASSAGES[19] in kept and kept.count("<doc ") < 8
    assert any("not in the request" in warning for warning in fitted.warnings)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_history_gets_its_share(share):
    request = chat(*turns(60), c.User(f"{tagged(PASSAGES * 2)}\n{c.QUESTION}"))
    after = fit_to(request, 3000, history_share=share).breakdown
    assert after.components["passages"] / 2900 == pytest.approx(1 - share, abs=0.04)


def test_room_that_one_side_does_not_use_goes_to_the_other():
    few_passages = chat(*turns(60), c.User(f"{tagged(PASSAGES[:2])}\n{c.QUESTION}"))
    few_turns = chat(*turns(1), c.User(f"{tagged(PASSAGES)}\n{c.QUESTION}"))
    for request, spared in ((few_passages, "passages"), (few_turns, "history")):
        fitted = fit_to(request, 1500)
        assert fitted.breakdown.total > 1400 and spared not in {each.component for each in fitted.dropped}


def test_a_document_in_the_first_turn_is_cut_and_not_lost():
    fitted = fit_to(chat(c.User(f"Read this:\n\n{DOCUMENT}"), c.Reply("Done."), c.User(c.QUESTION)), 1000)
    assert contents(fitted)[1].startswith(f"Read this:\n\n{DOCUMENT[:1000]}")


@pytest.mark.parametrize("format_name", c.WRITERS)
def test_a_call_and_its_results_go_together(format_name):
    call = c.Reply(calls=[("a", "read", {"about": DOCUMENT}, "ok")])
    request = c.WRITERS[format_name](c.SYSTEM, [c.User("Save it."), call, c.Reply("Saved."), c.User("thanks")])
    fitted = fit_to(request, pg.count(request, c.MODELS[format_name]).total // 2, c.MODELS[format_name])
    assert not c.calls_in(c.entries_of(fitted.request)) and not c.results_in(c.entries_of(fitted.request))
    assert "Saved." in json.dumps(fitted.request)


@pytest.mark.parametrize("format_name", c.WRITERS)
@pytest.mark.parametrize("tool", ["read", "search"])
@pytest.mark.parametrize(
    "result",
    [DOCUMENT, {"rows": [{"text": DOCUMENT}], "next": 7}, {"a": PASSAGES, "b": PASSAGES}],
    ids=["text", "json", "two lists"],
)
def test_an_oversized_result_in_the_current_loop_is_shortened_with_a_marker(format_name, tool, result):
    entries = [*turns(1), c.User(c.QUESTION), c.Reply(calls=[("a", tool, {}, result), ("b", "read", {}, "small")])]
    fitted = fit_to(c.WRITERS[format_name](c.SYSTEM, entries), 1800, c.MODELS[format_name])
    (_, large), (_, small) = c.results_in(c.entries_of(fitted.request))
    assert TRUNCATED in str(large) and "small" in str(small)
    assert fitted.breakdown.high > 1600 and "Question 0?" in json.dumps(fitted.request)


def test_a_long_loop_loses_its_oldest_steps_but_not_its_reasoning():
    steps = [c.Reply(calls=[(f"s{n}", "read", {}, text(5, n))], thinks=not n) for n in range(60)]
    fitted = fit_to(c.anthropic(c.SYSTEM, [c.User(c.QUESTION), *steps]), 3000)
    first, *calls = c.calls_in(fitted.request["messages"])
    assert first == "s0" and 5 < len(calls) < 40 and calls == [f"s{n}" for n in range(60 - len(calls), 60)]


def test_search_hits_are_dropped_from_valid_json():
    hits = {"hits": [{"id": n, "text": passage} for n, passage in enumerate(PASSAGES)], "took": 4}
    fitted = fit_to(chat(c.User(c.QUESTION), c.Reply(calls=[("a", "search", {}, hits)])), 900)
    kept = json.loads(contents(fitted)[-1])
    assert kept["took"] == 4 and len(kept["hits"]) > 2 and kept["hits"][:-1] == hits["hits"][: len(kept["hits"]) - 1]
    assert fitted.dropped_passages == 20 - len(kept["hits"])


def test_an_image_that_does_not_fit_leaves_its_room_to_history():
    fitted = fit_to(chat(*turns(9), c.User(c.QUESTION, image=True)), 400)
    assert contents(fitted)[-1] == [{"type": "text", "text": c.QUESTION}] and fitted.breakdown.total > 300


def test_a_message_is_never_left_empty():
    request = chat(c.User("", image=True), c.Reply("A harbour."), c.User(c.QUESTION))
    request["messages"][1]["content"].pop()
    assert contents(fit_to(request, 200))[1] == [{"type": "text", "text": OMITTED}]


def test_a_question_that_is_only_an_image_is_not_dropped():
    request = chat(c.User("", image=True))
    request["messages"][1]["content"].pop()
    with pytest.raises(pg.FixedCostError):
        fit_to(request, 200)


def test_moves_are_honoured_and_follow_their_parts():
    pinned = fit_to(LONG_CHAT, 600, moves={"messages[5].content": "system"})
    assert contents(pinned)[1] == "Question 2?"
    assert [part.text for part in pinned.breakdown.parts if part.component == "system"] == [c.SYSTEM, "Question 2?"]
    manual = chat(c.User(c.QUESTION), system=DOCUMENT)
    assert DOCUMENT.startswith(contents(fit_to(manual, 600, moves={"messages[0].content": "passages"}))[0])
    asked = chat(c.User(f"Summarise this:\n\n{DOCUMENT}"))
    [document] = [part.path for part in pg.count(asked).parts if part.component == "passages"]
    with pytest.raises(pg.FixedCostError):
        fit_to(asked, 600, moves={document: "history"})


def test_fixed_parts_that_do_not_fit_are_an_error_with_each_figure():
    request = chat(*turns(3), c.User(c.QUESTION), system=DOCUMENT)
    with pytest.raises(pg.FixedCostError) as raised:
        pg.fit(request, limit=1200)
    error, bare = pickle.loads(pickle.dumps(raised.value)), pg.count(chat(c.User(c.QUESTION), system=DOCUMENT))
    assert (error.components, error.needed, error.available) == (bare.components, bare.high, 980)
    assert all(f"{figure:,}" in str(error) for figure in (*filter(None, bare.components.values()), 1200, 200, 980))


@pytest.mark.parametrize(
    ("request_", "model"),
    [
        (LONG_CHAT, "deepseek-chat"),
        ({**c.responses(c.SYSTEM, [*turns(40), c.User("?")]), "previous_response_id": "r"}, None),
    ],
    ids=["estimated", "open"],
)
def test_without_a_guarantee_there_is_a_warning_or_if_strict_a_refusal(request_, model):
    fitted = fit_to(request_, 1000, model)
    assert not fitted.guaranteed and "no guarantee" in fitted.breakdown.warnings[0]
    with pytest.raises(pg.InputError, match="no guarantee"):
        fit_to(request_, 1000, model, strict=True)
    assert fit_to(request_, 1000, model, strict=True, counter=lambda *_: 900).guaranteed


class Provider:
    def __init__(self, real):
        self.real, self.calls = real, 0

    def __call__(self, request, model):
        self.calls += 1
        return self.real(pg.count(request, model).total)


@pytest.mark.parametrize(
    ("real", "most_calls"),
    [
        (lambda n: n, 1),
        (lambda n: n + 300, 2),
        (lambda n: round(n * 1.1), 2),
        (lambda n: n * 2, 2),
        (lambda n: n + 1200, 5),
    ],
)
def test_a_provider_confirms_once_and_again_only_if_needed(real, most_calls):
    provider = Provider(real)
    fitted = fit_to(LONG_CHAT, 1500, counter=provider)
    assert fitted.breakdown.method == "provider" and provider.calls <= most_calls
    assert 1200 < fitted.breakdown.total == real(pg.count(fitted.request).total) <= 1500


def test_a_provider_can_show_that_a_close_request_needs_no_trimming():
    provider, total = Provider(lambda n: n), pg.count(LONG_CHAT, "deepseek-chat").total
    assert fit_to(LONG_CHAT, total, "deepseek-chat", counter=provider).request == LONG_CHAT
    assert provider.calls == 1


def test_a_provider_that_always_says_over_is_not_asked_for_ever():
    provider = Provider(lambda n: 1501)
    with pytest.raises(pg.FixedCostError):
        fit_to(LONG_CHAT, 1500, counter=provider)
    assert provider.calls < 12


@pytest.mark.parametrize("surplus", [300, 1500])
def test_a_count_that_is_already_confirmed_is_allowed_for(surplus):
    total = pg.count(LONG_CHAT).total
    fitted = fit_to(LONG_CHAT, total + 100, counter=KnownCount(total + surplus))
    real = pg.count(fitted.request).total + surplus
    assert fitted.original.total == total + surplus and total - 200 < real == fitted.breakdown.total <= total + 100
    assert fitted.breakdown.method != "provider" and "has not been confirmed" in str(fitted.warnings)


def test_a_confirmed_count_that_fits_needs_no_trimming():
    total = pg.count(LONG_CHAT).total
    assert fit_to(LONG_CHAT, total - 50, counter=KnownCount(total - 60)).request == LONG_CHAT


def test_if_the_provider_fails_the_local_fit_stands():
    def fail(*_):
        raise ProviderError("No answer.")

    fitted = fit_to(LONG_CHAT, 1000, counter=fail)
    assert fitted.request == fit_to(LONG_CHAT, 1000).request and "No answer." in fitted.warnings[0]


@pytest.mark.parametrize("format_name", c.WRITERS)
def test_the_output_limit_is_lowered_only_if_it_would_get_the_request_rejected(format_name):
    request, model = c.WRITERS[format_name](c.SYSTEM, [c.User(f"Summarise:\n\n{DOCUMENT}")]), c.MODELS[format_name]
    assert pg.fit(request, model, max_output=50).request == request
    fitted = pg.fit(request, model, limit=2000, max_output=50)
    assert pg.count(fitted.request, model, limit=2000).room == 1950 and "lowered from 200 to 50" in str(fitted.warnings)


def test_the_output_limit_is_not_lowered_below_the_thinking_budget():
    request = {
        **c.anthropic(c.SYSTEM, [c.User("?")]),
        "max_tokens": 9000,
        "thinking": {"type": "enabled", "budget_tokens": 4000},
    }
    with pytest.raises(pg.InputError, match="thinking budget"):
        pg.fit(request, limit=8000, max_output=2000)


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"margin": 2}, "fraction"),
        ({"margin": float("nan")}, "fraction"),
        ({"history_share": "half"}, "fraction"),
        ({"order": "best"}, "first, last or even"),
        ({"max_output": 20_000}, "16,384 or less"),
        ({"model": replace(resolve("gpt-4o"), window=None)}, "No limit is known"),
        ({"limit": 100}, "0 are available"),
    ],
)
def test_options_that_cannot_work_say_why(options, cure):
    with pytest.raises(pg.InputError, match=cure):
        pg.fit(LONG_CHAT, **options)


def test_coverage_is_the_share_of_the_passages_that_is_sent():
    request = chat(*turns(20), c.User(f"{tagged(PASSAGES)}\n{c.QUESTION}"))
    fitted = fit_to(request, 1500)
    sent = fitted.breakdown.components["passages"] / fitted.original.components["passages"]
    assert 0.1 < fitted.coverage == pytest.approx(sent, abs=0.01)
    assert (pg.fit(request).coverage, fit_to(LONG_CHAT, 1000).coverage) == (1, None)
    two_lists = chat(c.User(c.QUESTION), c.Reply(calls=[("a", "search", {}, {"a": PASSAGES, "b": PASSAGES})]))
    assert 0.1 < fit_to(two_lists, 1500).coverage < 0.5
