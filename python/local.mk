# The Python package. pip builds and installs it; these rules build it only to test it, and do
# nothing on a machine without Python. PYTHON names the interpreter.

PYTHON ?= /usr/bin/python3
export PYTHON
PYTHON_CPPFLAGS = $(shell $(PYTHON) -c \
	'import sysconfig; print("-I" + sysconfig.get_path("include"))' 2>/dev/null)

python_sources = $(wildcard $(srcdir)/python/src/*.c)
python_headers = $(wildcard $(srcdir)/python/src/*.h)
python_modules = $(wildcard $(srcdir)/python/holdfast/*.py*) $(srcdir)/python/holdfast/py.typed
python_staged = python/staged/holdfast

EXTRA_DIST += $(python_sources) $(python_headers) $(python_modules) \
	$(wildcard $(srcdir)/python/tests/*.py) \
	python/.flake8 python/MANIFEST.in python/pyproject.toml python/setup.py \
	python/have python/in-tree python/run-tests python/check python/bench/locks.py \
	examples/gunicorn/bank.py
dist_doc_DATA += docs/python.md
TESTS += python/run-tests

$(python_staged)/_core.abi3.so: $(python_sources) $(python_headers) libholdfast.la
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(CC) $(PYTHON_CPPFLAGS:-I%=-isystem %) -I$(srcdir)/client $(CPPFLAGS) \
		$(AM_CFLAGS) $(CFLAGS) -fPIC -shared -o $@ $(python_sources) $(LDFLAGS) \
		-L.libs -Wl,-rpath,$(abs_builddir)/.libs -lholdfast -lm

python: $(python_staged)/_core.abi3.so
	@rm -f $(python_staged)/*.py* && cp -f $(python_modules) $(python_staged)

python-if-possible: libholdfast.la
	@if $(srcdir)/python/have Python.h 2>/dev/null; then $(MAKE) $(AM_MAKEFLAGS) python; fi

# Spelt out, the target would replace the rule that Automake makes for it.
python_test_log = python/run-tests.log
$(python_test_log): python-if-possible

check-python: all
	$(srcdir)/python/check

bench-python: all
	@$(MAKE) $(AM_MAKEFLAGS) python
	./holdfastd --set max_sessions=12000 --set log_lock_waits=off --private -- \
		$(srcdir)/python/in-tree $(srcdir)/python/bench/locks.py $(BENCH_PYTHON_FLAGS)

clean-local: clean-python
clean-python:
	rm -rf python/staged

.PHONY: python python-if-possible check-python bench-python clean-python
