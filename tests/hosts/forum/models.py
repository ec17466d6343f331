"""Three hosts: a forum with projects, notes on django-taggit, and papers with their own vectors."""

from django.db import models
from pgvector.django import VectorField
from taggit.managers import TaggableManager


class Project(models.Model):
    """Categories, topics and tournaments share this table and one relation."""

    name = models.CharField(max_length=100)
    type = models.CharField(max_length=20)
    is_private = models.BooleanField(default=False)

    def __str__(self):
        return self.name


class Post(models.Model):
    title = models.TextField()
    is_draft = models.BooleanField(default=False)
    is_deleted = models.BooleanField(default=False)
    votes = models.IntegerField(default=0)
    edited_at = models.DateTimeField(auto_now=True)
    home = models.ForeignKey(Project, models.CASCADE, related_name="homed", null=True, blank=True)
    projects = models.ManyToManyField(Project, related_name="posts", blank=True)

    def __str__(self):
        return self.title


class Announcement(Post):
    """A multi-table child."""


class Part(models.Model):
    post = models.ForeignKey(Post, models.CASCADE, related_name="parts")
    description = models.TextField()
    forecasts = models.IntegerField(default=0)

    def __str__(self):
        return self.description


class Note(models.Model):
    title = models.TextField()
    body = models.TextField(blank=True)
    tags = TaggableManager(blank=True)

    def __str__(self):
        return self.title


class Subject(models.Model):
    name = models.CharField(max_length=100)
    broader = models.ForeignKey("self", models.SET_NULL, null=True, blank=True)

    def __str__(self):
        return self.name


class Paper(models.Model):
    title = models.TextField()
    abstract = models.TextField(blank=True)
    embedding = VectorField(dimensions=3072, null=True, blank=True)
    subjects = models.ManyToManyField(Subject, blank=True)

    def __str__(self):
        return self.title
