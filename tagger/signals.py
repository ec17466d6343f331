"""Sent after the commit that changed a question's tags, with the question's model as the sender.

Arguments: `source`, `question_pk`, `tag_pks`, and `cause`: "save", "run", "decision" or "import".
"""

from django.dispatch import Signal

tags_applied = Signal()
tags_withdrawn = Signal()
