"""How the model hub's client is set up."""

import os

#: Its HTTP library overflows on the huge numbers with which people say "no limit".
LONGEST_WAIT_SECONDS = 1800


def hub_environment() -> dict[str, str]:
    waits = {name: os.environ.get(name, "") for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT")}
    bounded = {
        name: str(min(int(wait), LONGEST_WAIT_SECONDS)) for name, wait in waits.items() if wait.isdigit()
    }
    return {"HF_HUB_DISABLE_TELEMETRY": "1", **bounded}
