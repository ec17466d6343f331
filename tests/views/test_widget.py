import pytest
from django import forms
from playwright.sync_api import expect

from questions.models import Question
from tagger.widgets import SuggestionsField
from tests.admin.moderators import Admin, ask, make_user


def test_the_field_follows_the_forms_prefix_and_instance(site):
    class Form(forms.ModelForm):
        hints = SuggestionsField()

        class Meta:
            model = Question
            fields = ["title", "tags"]

    question = ask(site, "One")
    html = str(Form(instance=question, prefix="edit")["hints"])
    assert 'data-text-fields="edit-title"' in html
    assert 'data-tags-field="edit-tags"' in html
    assert f'data-question="{question.pk}"' in html
    assert 'data-question=""' in str(Form()["hints"])


def test_the_field_says_when_it_has_nothing_to_read(site):
    form = type("Form", (forms.Form,), {"hints": SuggestionsField(Question)})()
    with pytest.raises(ValueError, match="text_fields"):
        form["hints"]


@pytest.mark.browser
def test_an_author_sees_suggestions_and_similar_questions_and_picks_a_tag(page, site):
    earlier = ask(site, "Volcano eruption in Iceland")
    ask(site, "Bitcoin price")
    Admin(site, make_user("author", staff=False)).open(page, "/ask/")
    page.get_by_label("Question").fill("Volcano eruption")
    expect(page.locator(".tagger-similar a")).to_have_attribute("href", earlier.get_absolute_url())
    chip = page.get_by_role("button", name="Volcano")
    chip.click()
    expect(page.get_by_role("checkbox", name="Volcano")).to_be_checked()
    expect(chip).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Ask").click()
    page.wait_for_url("**/questions/*/")
    assert site.states(Question.objects.latest("pk")) == {"Volcano": "given"}


@pytest.mark.browser
@pytest.mark.parametrize(
    ("control", "value"),
    [
        ('<input name="tags" value="one two">', 'one, two, "Big cats"'),
        ("""<input name="tags" value='"a, b", c d'>""", '"a, b", "c d", "Big cats"'),
        ('<input name="tags" class="vManyToManyRawIdAdminField" value="1,2">', "1, 2, 7"),
        ('<select name="tags" multiple></select>', "7"),
    ],
)
def test_a_tag_is_picked_in_any_kind_of_field(page, control, value):
    page.goto("/")
    page.set_content(f"<form>{control}</form>")
    page.add_script_tag(url="/static/tagger/tag-field.js")
    page.evaluate("new TaggerTagField(document.forms[0], 'tags').set({id: '7', name: 'Big cats'}, true)")
    assert page.evaluate("new FormData(document.forms[0]).get('tags')") == value
