import hashlib
import re
from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import RedirectURLMixin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import IntegrityError, transaction
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.generic import FormView

import tagger
from questions.browsing import Link, active_tags, cards, search
from questions.drafts import kept_draft, login_keeping_draft
from questions.forms import ForecastForm, QuestionForm
from questions.models import Forecast, Question, Tag

QUESTIONS_PER_PAGE = 20
TAGS_PER_PAGE = 60
SIDEBAR_TAGS = 30


def question_list(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "")
    questions = search(Question.objects.defer("body").order_by("-created", "-id"), words)
    tag = None
    if tag_id := request.GET.get("tag"):
        if not re.fullmatch(r"[0-9]{1,18}", tag_id):
            raise Http404
        tag = get_object_or_404(Tag, pk=tag_id)
        questions = questions.filter(tags=tag)
    page = Paginator(questions, QUESTIONS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "cards": cards(list(page)),
        "words": words,
        "current_tag": tag,
        "active_tags": active_tags(SIDEBAR_TAGS),
    }
    return render(request, "questions/list.html", context)


def tag_list(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").replace("\0", " ").strip()
    aliased = [
        pk
        for alias, pk in tagger.tag_aliases(Question).items()
        if words and words.casefold() in alias.casefold()
    ]
    page = Paginator(
        Tag.objects.filter(Q(name__icontains=words) | Q(pk__in=aliased)), TAGS_PER_PAGE
    ).get_page(request.GET.get("page"))
    counts = dict(Link.objects.filter(tag__in=list(page)).values_list("tag").annotate(Count("id")))
    context = {"page": page, "words": words, "tags": [(tag, counts.get(tag.pk, 0)) for tag in page]}
    return render(request, "questions/tags.html", context)


def question_detail(request: HttpRequest, pk: int) -> HttpResponse:
    question = get_object_or_404(Question, pk=pk)
    mine = question.forecasts.filter(user=request.user).first() if request.user.is_authenticated else None
    return _detail_page(request, question, ForecastForm(instance=mine))


@never_cache
def question_tags(request: HttpRequest, pk: int) -> HttpResponse:
    """The part of a question's page that is fetched again until the tagger has been."""
    return render(request, "questions/_live_tags.html", _tags_context(get_object_or_404(Question, pk=pk)))


def _tags_context(question: Question) -> dict[str, object]:
    # In this order, so that "no longer pending" never comes with the tags from before.
    pending = tagger.is_pending(question)
    return {"pending": pending, "card": cards([question])[0]}


def _detail_page(request: HttpRequest, question: Question, form: ForecastForm) -> HttpResponse:
    context = {"question": question, "form": form, "editable": question.is_editable_by(request.user)}
    return render(request, "questions/detail.html", context | _tags_context(question))


@login_keeping_draft
def ask(request: HttpRequest) -> HttpResponse:
    # Back shows the form again with a new token, so the text tells that it has been asked.
    text = {name: request.POST.get(name, "").replace("\0", "").strip() for name in ("title", "body")}
    if text["title"] and (asked := Question.objects.filter(author=request.user.pk, **text).first()):
        messages.info(request, "You have asked this question already.")
        return redirect(asked)
    # The CSRF token differs on every page, so only the same form, sent twice, gives the same id.
    public_id = hashlib.sha256(f"{request.user.pk} {request.POST.urlencode()}".encode()).hexdigest()[:32]
    try:
        return _question_form(request, Question(author_id=request.user.pk, public_id=public_id))
    except IntegrityError:
        if asked := Question.objects.filter(public_id=public_id).first():
            return redirect(asked)
        raise


@login_keeping_draft
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    question = get_object_or_404(Question, pk=pk)
    if not question.is_editable_by(request.user):
        raise PermissionDenied
    return _question_form(request, question)


def _question_form(request: HttpRequest, question: Question) -> HttpResponse:
    is_posted = request.method == "POST"
    form = QuestionForm(request.POST if is_posted else kept_draft(request), instance=question)
    form.tagger_user = request.user
    with transaction.atomic():
        if is_posted and form.is_valid():
            form.save()
            return redirect(question)
    return render(request, "questions/form.html", {"form": form, "question": question})


@login_keeping_draft
def forecast(request: HttpRequest, pk: int) -> HttpResponse:
    question = get_object_or_404(Question, pk=pk)
    if request.method != "POST":
        draft = kept_draft(request)
        return _detail_page(request, question, ForecastForm(draft)) if draft else redirect(question)
    if question.is_closed:
        messages.error(request, "This question has closed.")
        return redirect(question)
    form = ForecastForm(request.POST)
    if not form.is_valid():
        return _detail_page(request, question, form)
    assert request.user.is_authenticated
    Forecast.objects.update_or_create(question=question, user=request.user, defaults=form.cleaned_data)
    messages.success(request, "Your forecast is saved.")
    return redirect(question)


class SignUp(RedirectURLMixin, FormView):  # type: ignore[type-arg]
    form_class = UserCreationForm
    template_name = "registration/sign_up.html"
    next_page = "questions:list"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # The same form, sent twice, finds the account that it has just made.
        given = {"username": request.POST.get("username", ""), "password": request.POST.get("password1", "")}
        signing_in = AuthenticationForm(request, given)
        try:
            with transaction.atomic():
                if not signing_in.is_valid():
                    return super().post(request, *args, **kwargs)
        except IntegrityError:
            signing_in = AuthenticationForm(request, given)
            if not signing_in.is_valid():
                return self.form_invalid(self.get_form())
        login(request, signing_in.get_user())
        return redirect(self.get_success_url())

    def form_valid(self, form: "UserCreationForm[User]") -> HttpResponse:
        login(self.request, form.save())
        return super().form_valid(form)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(next=self.get_redirect_url(), **kwargs)
