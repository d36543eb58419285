PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
VSIX := vscode-client/specflow-ls.vsix
CLIENT_SOURCES := $(wildcard $(addprefix vscode-client/,src/*.ts *.json *.mjs *.md walkthrough/*.md) schemas/*.json)
SERVER_SOURCES := $(shell find specflow_ls -type f ! -name '*.pyc') docs/checks.md
# The core of the suite: what needs no sh, no signals and no pseudo-terminal.
WINDOWS_TESTS := $(addprefix tests/,windows syntax workflow engine ide cli/test_run.py runs/test_controls.py \
  lsp/test_editing.py lsp/test_running.py lsp/test_idle.py system/test_sleeping.py runs/test_sleeping.py)
# pip compiles nothing, so without a cache each pytest worker would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast test-real test-windows lint bench soak schemas screenshot vsix install

demo: install $(VSIX)
	cd samples && "$(BIN)/specflow" run review-loop --rehearse
	@if command -v code >/dev/null; then \
	  code --install-extension $(VSIX) --force && PATH="$(BIN):$$PATH" code samples; \
	else \
	  echo; echo '"code" is not on PATH. To try the editor, in VS Code:'; \
	  echo '  1. Run "Extensions: Install from VSIX…" and pick $(CURDIR)/$(VSIX)'; \
	  echo '  2. Open the folder $(CURDIR)/samples'; \
	fi

# One after the other: side by side, they would starve each other.
test: lint $(VSIX)
	$(MAKE) test-fast
	$(MAKE) test-real

test-fast: install
	"$(BIN)/pytest" -n 3 --dist worksteal

test-real: $(VSIX)
	"$(BIN)/pytest" -n 2 --dist worksteal tests/real

test-windows:
	.ci/install-windows
	.ci/wine .tools/windows/venv/Scripts/python.exe -X utf8 -m pytest -p no:cacheprovider $(WINDOWS_TESTS)

lint: install vscode-client/node_modules/.installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-logo
	npm --prefix vscode-client run check

bench: install
	"$(BIN)/python" -m tests.benchmarks

soak: install
	SPECFLOW_TEST_SOAK=1 "$(BIN)/pytest" -n 2 --timeout 0 tests/engine tests/lsp/test_any_text.py
	"$(BIN)/python" -m tests.soak

schemas: install
	"$(BIN)/python" -m tests.support.generate

screenshot: $(VSIX)
	"$(BIN)/pytest" -q tests/real/readme_screenshot.py

vsix: $(VSIX)

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --no-compile -c constraints.txt -e '.[dev]'
	touch $@

vscode-client/node_modules/.installed: vscode-client/package.json vscode-client/package-lock.json
	npm --prefix vscode-client ci --no-audit --no-fund
	touch $@

$(VSIX): .venv/.installed vscode-client/node_modules/.installed $(CLIENT_SOURCES) $(SERVER_SOURCES)
	rm -rf vscode-client/dist
	"$(BIN)/pip" wheel --quiet --no-deps --wheel-dir vscode-client/dist/wheel .
	npm --prefix vscode-client run package
