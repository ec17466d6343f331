"""The advisor's pages: what it was sent, asking it to teach, and its drafts for a tag."""

from __future__ import annotations

from functools import partial
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from tagger.admin import start
from tagger.admin.pages import Page, route, tag_sections
from tagger.advisor import usage
from tagger.conf import get_settings
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import (
    Advice,
    Assignment,
    Lesson,
    ModelVersion,
    Overview,
    SystemPrompt,
    TagDraft,
    TagProfile,
)
from tagger.queue import jobs
from tagger.sources import read_texts


@route(Assignment, "advice/", "view_assignment")
def advice(page: Page) -> HttpResponse:
    from tagger.review.explanations import advice_on

    key = page.request.GET.get("key", "")
    page.viewer.require(key)
    text = read_texts(page.source, [key]).found.get(key)
    if not (row := text and advice_on(page.source, key, text)):
        raise Http404
    tags, chances = page.vocabulary.by_id, sorted((row.chances or {}).items(), key=lambda pair: -pair[1])
    return page.render(
        "advisor/advice.html",
        _("What the advisor was sent"),
        tab="review",
        key=key,
        text=page.viewer.titles([key])[key],
        advice=row,
        chances=[(tags[int(tag)], chance) for tag, chance in chances if int(tag) in tags],
        system_prompt=SystemPrompt.objects.using(page.source.db).filter(pk=row.system_prompt_id or 0).first(),
        may_read=len(page.viewer.visible(row.examples)) == len(row.examples),
    )


@route(Overview, "lesson/", "change_modelversion", methods=("GET", "POST"))
def lesson(page: Page) -> HttpResponse:
    from tagger.review import lessons

    if not get_settings().ADVISOR:
        raise Http404
    if page.request.method == "POST":
        actions = {
            "start": partial(lessons.start, by=page.request.user.get_username()),
            "cancel": lessons.cancel,
            "resume": lessons.resume,
            "train": partial(lessons.resume, status=Lesson.Status.TRAINING),
        }
        action: Any = actions.get(page.request.POST.get("action", ""))
        if action is None:
            raise Http404
        action(page.source)
        return page.redirect("lesson")
    return page.render(
        "advisor/lesson.html",
        _("Learn from the advisor"),
        tab="overview",
        lesson=Lesson.objects.of(page.source).first(),
        answers=lessons.ANSWERS,
        tokens=get_settings().has_advisor_server and lessons.ANSWERS * lessons.tokens_a_call(page.source),
        calls_left=usage.calls_left(),
    )


@route(Overview, "lesson/state/", "change_modelversion")
def lesson_state(page: Page) -> HttpResponse:
    from tagger.review import lessons

    current = get_object_or_404(Lesson.objects.of(page.source))
    context: dict[str, Any] = {"lesson": current, "progress": lessons.progress_of(page.source, current)}
    # The forecast counts every question.
    if current.status == Lesson.Status.FINISHED and current.before and page.viewer.sees_all:
        context |= start.changes_since(page, current.before)
    version, job = ModelVersion.objects.live(page.source), jobs.pending(page.source, jobs.TEACH)
    return HttpResponse(
        page.fragment("advisor/lesson_state.html", job=job, trust=version and version.trust, **context)
    )


@route(Overview, "advisor/retry/", "change_assignment", methods=("POST",))
def advisor_retry(page: Page) -> HttpResponse:
    from tagger.advisor import saves

    saves.retry(page.source, page.viewer.narrow(Advice.objects.current(page.source), ""))
    return page.redirect("overview", message=_("The advisor is asked again."))


@route(TagProfile, "<int:tag_id>/draft/", "change_tagprofile", methods=("GET", "POST"))
def tag_draft(page: Page, tag_id: int) -> HttpResponse:
    tag = page.tag(tag_id)
    if not get_settings().has_advisor_server:
        raise Http404
    if page.request.method == "POST":
        TagDraft.objects.of(page.source).filter(tag=tag.id, draft__isnull=False).delete()
        TagDraft.objects.of(page.source).get_or_create(source=page.source.name, tag_id=tag.id)
        jobs.request(page.source, jobs.DRAFT)
    return HttpResponse(_draft(page, tag))


def _section(page: Page, tag: VocabularyTag) -> str:
    if not (get_settings().has_advisor_server and page.may("change_tagprofile")):
        return ""
    return page.fragment("advisor/tag_section.html", tag=tag, draft=_draft(page, tag))


def _draft(page: Page, tag: VocabularyTag) -> str:
    from tagger.advisor.drafting import shown_to

    row = TagDraft.objects.of(page.source).filter(tag=tag.id).first()
    job = jobs.pending(page.source, jobs.DRAFT) if row and row.draft is None else None
    draft = shown_to(page.viewer, row.draft if row else None)
    known = {word.casefold() for word in (tag.name, *tag.keywords, *tag.negative_keywords)}
    return page.fragment(
        "advisor/tag_draft.html",
        job=job,
        draft=draft,
        is_hidden=row and row.draft and not draft,
        description=draft and draft.description != tag.description and draft.description,
        words=[word for word in draft.keywords if word.casefold() not in known] if draft else [],
    )


tag_sections.append(_section)
