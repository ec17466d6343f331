import pytest
from django import forms
from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import path
from playwright.sync_api import expect
from rest_framework_simplejwt.tokens import AccessToken

import tagger
from config.urls import urlpatterns
from questions.models import Question
from tagger.forms import TagDecisionsMixin
from tagger.widgets import SuggestionsField
from tests.admin.moderators import Admin, ask, make_user
from tests.hosts.drivers import HOSTS, stocked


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
    chip = page.get_by_role("button", name="Volcano", exact=True)
    chip.click()
    expect(page.get_by_role("checkbox", name="Volcano")).to_be_checked()
    expect(chip).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Ask").click()
    page.wait_for_url("**/questions/*/")
    assert site.states(Question.objects.latest("pk")) == {"Volcano": "given"}


def chip(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.browser
def test_tags_that_will_be_applied_stand_apart_and_can_be_declined(page, site):
    tagger.configure_tag(site.tag("Football"), mode="suggest")
    tagger.configure_tag(site.tag("Volcano"), apply_threshold=0.3)
    ask(site, "Volcano football match")
    Admin(site, make_user("author", staff=False)).open(page, "/ask/")
    button = page.get_by_role("button", name="Ask")
    place = button.bounding_box()
    page.get_by_label("Question").fill("Volcano football")
    expect(page.locator(".tagger-applied .tagger-chip")).to_contain_text(["Volcano"])
    expect(page.locator(".tagger-suggested .tagger-chip")).to_contain_text(["Football"])
    assert button.bounding_box() == place

    with page.expect_response("**/suggest/"):
        page.get_by_label("Background").fill("Volcano")
        chip(page, "Decline: Volcano").click()
    expect(chip(page, "Decline: Volcano")).to_be_focused()
    button.dblclick()
    page.wait_for_url("**/questions/*/")
    tagger.drain()
    assert site.states(Question.objects.get(author__isnull=False))["Volcano"] == "rejected"


@pytest.mark.browser
def test_the_edit_form_shows_the_taggers_tags_as_such_and_one_can_be_confirmed(page, site):
    author = make_user("author", staff=False)
    states = {"Volcano": "applied", "Vaccine": "applied", "Bitcoin": "given"}
    question = ask(site, "Football", states, author=author)
    tagger.reject(question, "Football", "moderator")
    Admin(site, author).open(page, f"/questions/{question.pk}/edit/")
    expect(page.locator("label:has([data-tagger-machine])")).to_have_text(["Vaccine", "Volcano"])
    chip(page, "Volcano").click()
    expect(page.locator("label:has([data-tagger-machine])")).to_have_text(["Vaccine"])
    expect(page.locator("#tag-choices, .tagger-chips").get_by_text("Football")).to_have_count(0)
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(f"**/questions/{question.pk}/")
    assert site.states(question) == {**states, "Volcano": "accepted", "Football": "rejected"}


@pytest.mark.browser
@pytest.mark.parametrize("shape", ["demo", "taggit"])
def test_the_widget_works_on_a_select_and_on_taggits_text_box(page, settings, shape):
    host = stocked(HOSTS[shape])
    fields = ["title", "tags"]
    base = type("Base", (TagDecisionsMixin,), {"hints": SuggestionsField()})
    form_class = forms.modelform_factory(host.source.model, base, fields=fields)
    template = Template(
        '<form method="post">{% csrf_token %}{{ form.media }}{{ form }}<button>Go</button></form>'
    )

    def view(request):
        form = form_class(request.POST or None)
        return HttpResponse(
            f"Saved {form.save()}"
            if form.is_valid()
            else template.render(RequestContext(request, {"form": form}))
        )

    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": [path("new/", view), *urlpatterns]})
    for name in ("Volcano", "Football"):
        tagger.configure_tag(host.tag(name), apply_threshold=0.3)
    Admin(host, make_user("author", staff=False)).open(page, "/new/")
    expect(page.locator("select[name=tags]" if shape == "demo" else "input[name=tags]")).to_be_visible()
    page.get_by_label("Title").fill("Volcano football")
    chip(page, "Volcano").click()
    chip(page, "Decline: Football").click()
    chip(page, "Go").click()
    expect(page.get_by_text("Saved")).to_be_visible()
    tagger.drain()
    assert host.states(host.source.model.objects.get()) == {"Volcano": "given", "Football": "rejected"}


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


def adds(page):
    return page.locator(".tagger-applied .tagger-chip > :first-child")


@pytest.mark.browser
def test_the_edit_form_promises_only_what_saving_does(page, site):
    author = make_user("author", staff=False)
    question = site.ask("Volcano Bitcoin", author=author)
    site.add(question, "Bitcoin")
    tagger.drain()
    Admin(site, author).open(page, f"/questions/{question.pk}/edit/")
    page.get_by_role("checkbox", name="Bitcoin").uncheck()
    page.get_by_label("Question", exact=True).fill("Vaccine Bitcoin")
    expect(adds(page)).to_have_text(["Vaccine"])
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(f"**/questions/{question.pk}/")
    tagger.drain()
    assert site.names(question) == {"Vaccine"}


@pytest.mark.browser
def test_a_decline_survives_back_and_ends_with_its_text_and_a_failure_clears_the_chips(page, site):
    Admin(site, make_user("author", staff=False)).open(page, "/ask/")
    title = page.get_by_label("Question", exact=True)
    title.fill("Volcano")
    chip(page, "Decline: Volcano").click()
    page.get_by_role("link", name="Tags", exact=True).click()
    page.wait_for_url("**/tags/")
    page.go_back()
    expect(chip(page, "Decline: Volcano")).to_have_attribute("aria-pressed", "true")
    title.fill("Vaccine")
    expect(adds(page)).to_have_text(["Vaccine"])
    page.route("**/suggest/", lambda route: route.fulfill(status=503))
    title.fill("Vaccine trial")
    expect(adds(page)).to_have_count(0)
    page.get_by_role("button", name="Ask", exact=True).click()
    page.wait_for_url("**/questions/*/")
    tagger.drain()
    assert site.states(Question.objects.get()) == {"Vaccine": "applied"}


@pytest.mark.browser
def test_a_page_without_a_form_drives_the_element_with_a_token(page, forum):
    ask(forum, "Volcano Football")
    for number in range(4):
        ask(forum, f"Bitcoin {number}")
    page.goto("/")
    page.set_content(
        '<tagger-suggestions data-url="/tagger/suggest/" data-source="categories"></tagger-suggestions>'
    )
    headers = {"Authorization": f"Bearer {AccessToken.for_user(make_user('ada', staff=False))}"}
    page.evaluate(
        """(headers) => {
            const box = document.querySelector("tagger-suggestions");
            Object.assign(box, { headers, text: { title: "Volcano Football" } });
            box.addEventListener("tagger-change", ({ detail }) => (window.said = detail));
        }""",
        headers,
    )
    page.add_script_tag(url="/static/tagger/suggestions.js")
    expect(page.locator(".tagger-similar li")).to_have_text(["May be the same question: Volcano Football"])
    chip(page, "Volcano").click()
    chip(page, "Decline: Football").click()
    said = page.evaluate("said")
    new = {"title": "Volcano Football", "categories": said["value"], "categories_declined": said["declined"]}
    post = forum.source.model.objects.get(
        pk=page.request.post("/api/posts/", data=new, headers=headers).json()["id"]
    )
    tagger.drain()
    assert forum.states(post) == {"Volcano": "given", "Football": "rejected"}
