# Part of make fuzz. Put what it finds in tests/cluster/etcd/fuzz/, where the tests replay it.
FUZZ_ANSWER_SOURCES_USED = tests/cluster/etcd/fuzz.c cluster/etcd/answer.c cluster/etcd/verdict.c \
	common/text.c

fuzz: $(if $(CURL_LIBS),fuzz-answer)
fuzz-answer:
	$(MKDIR_P) sanitized/$@.corpus
	$(FUZZ_CC) $(DAEMON_WHOLE_FLAGS) $(CURL_CFLAGS) -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -DFUZZING -o sanitized/$@ \
		$(call sources_of,$(FUZZ_ANSWER_SOURCES_USED)) $(JSONC_LIBS) $(CURL_LIBS)
	sanitized/$@ -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=sanitized/ \
		sanitized/$@.corpus $(srcdir)/tests/cluster/etcd/fuzz
.PHONY: fuzz-answer
