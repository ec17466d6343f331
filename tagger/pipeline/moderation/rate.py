"""The JSON API's limit on each user's requests, shared by all web processes."""

from __future__ import annotations

import time
from typing import Any

from tagger.conf import get_settings
from tagger.models.sql import execute
from tagger.sources import all_sources


def seconds_to_wait(user: Any) -> int:
    """Count one request. 0 if it is within this minute's allowance."""
    minute, second = divmod(int(time.time()), 60)
    [(count,)] = execute(
        all_sources()[0].db,
        """INSERT INTO tagger_requestcount AS old ("user", minute, count) VALUES (%s, %s, 1)
        ON CONFLICT ("user") DO UPDATE
        SET count = CASE WHEN old.minute = excluded.minute THEN old.count + 1 ELSE 1 END,
            minute = excluded.minute
        RETURNING count""",
        [str(user.pk), minute],
    )
    return 60 - second if count > get_settings().API_REQUESTS_PER_MINUTE else 0
