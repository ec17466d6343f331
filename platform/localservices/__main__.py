"""Installs the servers' programs. `make setup` runs it."""

import sys

from localservices.programs import ServiceError, install

try:
    install()
except ServiceError as error:
    sys.exit(str(error))
