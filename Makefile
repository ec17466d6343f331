BIN := .venv/bin

.PHONY: demo test setup lint

demo: setup
	@exec $(BIN)/python manage.py demo $(if $(PORT),--port $(PORT))

test: lint
	@scripts/setup-browser
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup:
	@scripts/setup
