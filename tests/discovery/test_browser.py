import pytest
from playwright.sync_api import expect

from tagger.models import TagProfile
from tagger.testing import settle
from tests.admin.moderators import tag_id
from tests.discovery.conftest import command, stock
from tests.discovery.subjects import WORDS, titles

pytestmark = pytest.mark.browser


def test_the_map(page, site, admin):
    stock(site, tagged=["Bitcoin"])
    site.ask_silently(titles("地震", 8, "東京 津波 震度 避難 余震".split()))
    hostile = site.make_tag("<img src=x onerror=boom()>")
    (question,) = site.ask_silently(["Volcano lava &lt;img src=x onerror=boom()&gt;"])
    question.tags.add(hostile)
    command(site, "tagger_topics", "--all", "--count", "5")
    admin.open(page, admin.url("topic_map"))
    page.get_by_role("button", name="Draw the map").click()
    expect(page.get_by_text("A worker is on it")).to_be_visible()
    settle()

    labels, shown, tip = (page.locator(part) for part in (".tagger-map-labels", "output", ".tagger-map-tip"))
    expect(labels.locator(".is-group")).to_have_text(["Bitcoin", hostile.name], timeout=15_000)
    page.get_by_label("Colour by").select_option("topics")
    expect(labels.get_by_text("地震", exact=True)).to_be_visible()
    expect(labels.locator(".is-word").first).to_be_visible()
    page.get_by_role("button", name="Football").click()
    expect(shown).to_have_text("8")
    page.get_by_role("button", name="Football").click()

    page.get_by_label("Search", exact=True).fill("onerror")
    expect(shown).to_have_text("1")
    page.locator(".tagger-map-results a").hover()
    expect(tip).to_contain_text("<img src=x onerror=boom()>")
    assert set(labels.locator(".is-linked").all_inner_texts()) <= {"Volcano", "lava", "Volcano lava"}
    expect(labels.locator(".is-linked").first).to_be_visible()

    point = next(p for p in admin.get("topic_map_points").json()["points"] if p["key"] == str(question.pk))
    box = page.locator("canvas").bounding_box()
    place = {
        axis: 36 + point[axis] * (box[length] - 72) for axis, length in (("x", "width"), ("y", "height"))
    }
    page.locator("canvas").hover(position=place)
    page.mouse.wheel(0, -100)  # zooming keeps the question under the pointer
    expect(tip).to_contain_text("Volcano lava")
    page.locator("canvas").click(position=place)
    page.wait_for_url(f"**{admin.url('question', key=question.pk)}")


def test_ticking_a_proposed_keyword_saves_it(page, site, admin):
    stock(site, 15, tagged=["Volcano"])
    admin.open(page, admin.url("tag", tag_id(site, "Volcano")))
    page.get_by_label("Description").fill("Not saved yet")
    page.get_by_label("Seed words").fill("lava")
    page.get_by_label("Seed words").press("Enter")
    expect(page.get_by_text("A worker is on it")).to_be_visible()
    settle()
    box = page.locator("[name=add_keywords]").first
    box.check()
    word = box.input_value()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert word in WORDS["Volcano"]
    assert TagProfile.objects.values_list("keywords", "description").get() == ([word], "Not saved yet")
