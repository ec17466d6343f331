"""A host whose queue is Dramatiq."""

import os

import django
import dramatiq
from django.apps import apps
from dramatiq.brokers.redis import RedisBroker

import tagger

if not apps.ready:
    django.setup()
dramatiq.set_broker(RedisBroker(url=os.environ["CELERY_BROKER_URL"].replace("redis+socket", "unix")))


@dramatiq.actor(max_retries=0)
def tagger_work(name):
    tagger.work(name)


def dispatch(name):
    tagger_work.send(name)
