from tests.pipeline.conftest import forum, host, site  # noqa: F401
