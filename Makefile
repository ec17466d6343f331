BIN := .venv/bin

.PHONY: demo test setup lint

demo: setup
	@exec $(BIN)/python manage.py demo $(if $(PORT),--port $(PORT))

test: lint
	@scripts/setup-browser
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup:
	@scripts/setup
