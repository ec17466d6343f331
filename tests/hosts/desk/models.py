"""A help desk in its own database: UUID keys, a custom through model, shared and second vocabularies."""

import uuid

from django.db import models


class Keyed(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)

    class Meta:
        abstract = True

    def __str__(self):
        return str(self.id)


class Label(Keyed):
    text = models.CharField(max_length=100)


class Team(models.Model):
    slug = models.SlugField(primary_key=True)
    name = models.CharField(max_length=100)

    def __str__(self):
        return self.name


class Ticket(Keyed):
    subject = models.TextField()
    details = models.TextField(blank=True)
    labels = models.ManyToManyField(Label, through="TicketLabel", blank=True)
    teams = models.ManyToManyField(Team, blank=True)


class TicketLabel(Keyed):
    ticket = models.ForeignKey(Ticket, models.CASCADE)
    label = models.ForeignKey(Label, models.CASCADE)
    weight = models.IntegerField()
    added = models.DateTimeField(auto_now_add=True)


class Article(Keyed):
    heading = models.TextField()
    content = models.TextField(blank=True)
    labels = models.ManyToManyField(Label, blank=True)
