from modeltranslation.translator import translator

from .models import Post, Project

translator.register(Post, fields=["title"])
translator.register(Project, fields=["name"])
