import pytest
from playwright.sync_api import expect

from promptgauge.tokenizers.samples import passage
from promptgauge.vocab import load_vocabulary
from tests.support.dashboard import settle, type_into

pytestmark = pytest.mark.browser

CARD = 1  # o200k's, after Claude's
TOKENIZERS = 4


def drawn(page):
    return page.locator(".tokens").nth(CARD)


def test_tokens_are_drawn_as_the_text_that_was_typed(visit):
    page = visit("tokenizers")
    expect(page.get_by_text("Reconstruction", exact=True)).to_have_count(1)
    expect(page.get_by_text("Its tokens cannot be shown")).to_be_visible()
    text = 'Hello <img src="/x"> **b** &amp;\n    indented\t🦜\n\nمرحبا بالعالم'
    type_into(page, "Text", text)
    assert drawn(page).text_content() == text
    assert drawn(page).locator("img").count() == 0
    expect(drawn(page).locator("span").first).to_have_attribute("title", "id 13225")
    expect(drawn(page).locator("span", has_text="🦜")).to_have_attribute("data-size", "3")
    first, last = (drawn(page).locator("span", has_text=letters).last.bounding_box() for letters in ("مر", "الم"))
    assert first["x"] > last["x"]  # the Arabic runs from the right
    page.get_by_text("Show white space").click()
    expect(drawn(page)).to_have_class("tokens blanks")


@pytest.mark.slow
def test_picking_a_cell_loads_its_sample(visit):
    page = visit("tokenizers")
    for row, title, language in ((8, "Japanese", "ja"), (4, "Russian", "ru")):
        cell = page.locator(".js-plotly-plot").last.locator(".textpoint").nth(row * TOKENIZERS + 1)
        cell.scroll_into_view_if_needed()
        cell.hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text(title)  # Plotly picks the point that it last labelled
        page.mouse.down()
        page.mouse.up()
        expect(page.get_by_role("textbox", name="Text", exact=True)).to_have_value(passage(language))
        settle(page)
        assert drawn(page).text_content() == passage(language)
        expect(page.get_by_role("heading", level=1)).to_be_in_viewport()


@pytest.mark.slow
def test_a_megabyte_is_counted_whole_and_drawn_a_window_at_a_time(visit):
    page = visit("tokenizers")
    text = " ".join(f"Sentence {number}. {passage('en')}" for number in range(1750))
    type_into(page, "Text", text)
    tokens = load_vocabulary("bundled:o200k_base").count(text)
    expect(page.get_by_role("heading", name=f"{tokens:,} tokens baseline")).to_be_visible()
    first = drawn(page).text_content()
    page.get_by_role("button", name="Next page").click()
    expect(page.get_by_text(f"Characters {len(first) + 1:,} to")).to_be_visible()
    settle(page)
    assert len(text) > 10**6 and len(first) <= 2000 and text.startswith(first + drawn(page).text_content())


@pytest.mark.slow
def test_the_heat_maps_headings_stay_apart_on_a_phone(visit):
    page = visit("tokenizers")
    page.set_viewport_size({"width": 390, "height": 900})
    settle(page)
    # In one step, since Plotly replaces the headings whenever it draws.
    page.wait_for_function(f"""() => {{
        const headings = document.querySelectorAll(".st-key-heat_map .xtick text");
        const boxes = [...headings].map(heading => heading.getBoundingClientRect());
        const isApart = (box, place) => place === 0 || boxes[place - 1].right < box.left;
        return boxes.length === {TOKENIZERS} && boxes.every(isApart);
    }}""")
    main = page.get_by_test_id("stMain")
    assert main.evaluate("main => main.scrollWidth") <= 390  # only the map scrolls sideways
