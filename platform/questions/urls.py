from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from questions import views

app_name = "questions"

urlpatterns = [
    path("", views.question_list, name="list"),
    path("tags/", views.tag_list, name="tags"),
    path("ask/", views.ask, name="ask"),
    path("questions/<int:pk>/", views.question_detail, name="detail"),
    path("questions/<int:pk>/edit/", views.edit, name="edit"),
    path("questions/<int:pk>/tags/", views.question_tags, name="live-tags"),
    path("questions/<int:pk>/forecast/", views.forecast, name="forecast"),
    path("accounts/signup/", views.SignUp.as_view(), name="sign-up"),
    path(
        "accounts/login/",
        LoginView.as_view(template_name="registration/sign_in.html", next_page="questions:list"),
        name="sign-in",
    ),
    path("accounts/logout/", LogoutView.as_view(next_page="questions:list"), name="sign-out"),
]
