"""PostgreSQL with pgvector, and Valkey, for development: started on demand, shared, stopped when unused."""

from localservices.programs import ServiceError
from localservices.services import Services, attach

__all__ = ["ServiceError", "Services", "attach"]
