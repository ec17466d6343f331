"""The demo site's Django project."""
