# Read after the Makefile by .ci/lint and .ci/check-circles. Every file gets the -D and -I flags of
# all the targets, so that they need neither a build nor a compilation database.

lint_variables := $(filter %_CPPFLAGS %_CFLAGS,$(.VARIABLES))
lint_flags := $(filter -D% -I%,$(foreach name,$(lint_variables),$($(name))))
# The filter cuts this one in two if CC is several words, such as "ccache gcc".
lint_flags := $(filter-out -DTEST_CC=%,$(lint_flags)) -DTEST_CC='"cc"'

# The analyzer follows this many steps through each function. Its default is 225,000, at which it
# would take half of CI's time.
analyzer_flags := -Xclang -analyzer-config -Xclang max-nodes=50000

tidy/%: $(BUILT_SOURCES)
	@clang-tidy --quiet $(abs_top_srcdir)/$* -- -std=c11 -fno-caret-diagnostics $(analyzer_flags) \
		$(AM_CPPFLAGS) $(lint_flags)

# For .ci/check-circles. Without optimization, every call stays a call.
$(LISTINGS)/%.s: $(abs_top_srcdir)/%.c $(BUILT_SOURCES)
	@$(MKDIR_P) $(@D)
	@gcc -std=c11 -O0 -g1 -w -S -I$(realpath $(srcdir)) $(AM_CPPFLAGS) $(lint_flags) \
		-o $@ $(realpath $<)
