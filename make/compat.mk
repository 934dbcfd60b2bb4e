# See docs/compatibility.md.

# The commit of each release, oldest first: 0.1.0.
RELEASES := 58e94af664eb0f9603f73f35b293337f7bfe37ca

.PHONY: apidiff

apidiff: ## Check that the exported Go API of every release still holds
	@make/tools.sh apidiff
	make/apidiff.sh $(RELEASES)
