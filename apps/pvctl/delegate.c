/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl delegate: writes the keys for a prefix of a node's tags, so that another can consent. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "config/config.h"
#include "config/options.h"
#include "protocols/list.h"
#include "provision/delegation.h"
#include "provision/grant.h"
#include "provision/provision.h"
#include "util/memory.h"

static const char help[] =
	"Usage: pvctl delegate (-c NODE-FILE | --from FILE) --tags PREFIX [--epochs N] OUT\n"
	"Writes the keys of a prefix of a node's tags to OUT, which must not exist. Whoever holds it\n"
	"can consent to paths in the node's place, with those tags, and its policy is not asked.\n\n"
	"  -c, --config FILE  delegate this node's own tags\n"
	"  --from FILE        delegate part of a delegation further\n"
	"  --tags PREFIX      as in 0x80010000/16; a tag's low 16 bits are the egress interface\n"
	"  --epochs N         for how many epochs from the present one (default 30)\n\n"
	"Examples:\n"
	"  pvctl delegate -c r1.yaml --tags 0x80000000/8 reseller.delegation\n"
	"  pvctl delegate --from reseller.delegation --tags 0x80010000/16 office.delegation\n";

struct request {
	struct pv_tag_prefix prefix;
	uint32_t epochs;
	const char *out;
};

/*
 * Writes the delegation that @grantor can give for @request. @contents names the node whose tags
 * they are, and @from names the input file in errors.
 */
static int write_delegation(const struct request *request, const struct pv_grantor *grantor,
			    struct pv_delegation_file contents, const char *from,
			    struct pv_error *error)
{
	struct pv_timing timing = PV_TIMING_DEFAULT;
	char until[PV_TIME_TEXT_SIZE];
	const struct pv_delegation *given;
	int ret;

	timing.epoch_ns = contents.epoch_ns;
	given = contents.delegation = pv_delegation_new(
		contents.protocol, grantor, request->prefix,
		pv_epochs_from(&timing, pv_clock_ns(CLOCK_REALTIME), request->epochs), error);
	if (given == NULL)
		return pv_fail_in(error, -EPERM, "%s", from);
	ret = pv_delegation_write(&contents, request->out, error);
	if (ret == 0)
		printf("%s: the %s tags 0x%08x/%u of %s, good until %s\n", request->out,
		       contents.protocol->name, given->prefix.tag, given->prefix.len, contents.node,
		       pv_format_time(until,
				      (given->first_epoch + given->n_epochs) * timing.epoch_ns));
	pv_secret_free(contents.delegation);
	return ret;
}

static void warn_of_revoked_parts(const struct pv_node *node, struct pv_tag_prefix given)
{
	for (size_t i = 0; i < node->state.n_revocations; i++) {
		struct pv_tag_prefix revoked = node->state.revocations[i].prefix;

		if (revoked.len > given.len && pv_tag_prefix_covers(given, revoked))
			pv_cli_log(
				"warning: it is no good for the revoked 0x%08x/%u, which only a delegation of its own can give",
				revoked.tag, revoked.len);
	}
}

/* Delegates tags of the node whose configuration is in @file. */
static int from_node(const struct request *request, const char *file, struct pv_error *error)
{
	struct pv_config *config = pv_config_load(file, error);
	struct pv_node *node = NULL;
	const bool opened = config != NULL && pv_config_check_self(config, error) == 0 &&
			    pv_config_make_node(config, &node, error) == 0;
	struct pv_delegation_file contents = { 0 };
	int ret = -EINVAL;

	for (size_t id = 0; opened && id < PV_PROTOCOL_IDS; id++)
		if (node->state.protocols[id] != NULL && node->state.protocols[id]->has_tags)
			contents.protocol = node->state.protocols[id];
	if (contents.protocol != NULL) {
		memcpy(contents.node, config->self->name, sizeof(contents.node));
		contents.key = config->self->key;
		contents.epoch_ns = config->network.timing.epoch_ns;
		ret = write_delegation(request,
				       &(struct pv_grantor){ .node = node, .aes = node->aes },
				       contents, file, error);
		if (ret == 0)
			warn_of_revoked_parts(node, request->prefix);
	} else if (opened) {
		pv_error_set(error, "%s: policy: it lists no protocol that has tags; add one",
			     file);
	}
	pv_node_free(node);
	pv_config_free(config);
	return ret;
}

/* Delegates a part of the delegation in @file further. */
static int from_delegation(const struct request *request, const char *file, struct pv_error *error)
{
	struct pv_aes *aes = pv_aes_choose(error);
	struct pv_delegation_file held = { 0 };
	int ret = aes != NULL ? pv_delegation_read(&held, file, error) : -ENOTSUP;

	if (ret == 0)
		ret = write_delegation(
			request, &(struct pv_grantor){ .delegation = held.delegation, .aes = aes },
			held, file, error);
	pv_secret_free(held.delegation);
	pv_aes_free(aes);
	return ret;
}

int pvctl_delegate(int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "from", required_argument, NULL, 'f' },
		{ "tags", required_argument, NULL, 't' },
		{ "epochs", required_argument, NULL, 'e' },
		PV_CLI_END,
	};
	const char *config = NULL, *from = NULL, *tags = NULL;
	struct request request = { .epochs = PV_DEFAULT_EPOCHS };
	struct pv_error error;
	int option;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		if (option == 'e')
			request.epochs = (uint32_t)pv_cli_number("--epochs", 1, PV_MAX_EPOCHS);
		else if (option == 't')
			tags = optarg;
		else
			*(option == 'c' ? &config : &from) = optarg;
	}
	if ((config == NULL) == (from == NULL))
		pv_cli_misuse("give either -c or --from");
	if (tags == NULL || optind != argc - 1)
		pv_cli_misuse(tags == NULL ? "--tags is missing" : "name one file to write");
	if (pv_parse_tags(tags, &request.prefix, &error) < 0)
		pv_cli_misuse("--tags: %s", error.message);
	if (request.prefix.len > 16)
		pv_cli_log(
			"warning: a prefix of more than 16 bits may not cover both directions of a session");
	request.out = argv[optind];
	return pv_cli_status(config != NULL ? from_node(&request, config, &error)
					    : from_delegation(&request, from, &error),
			     &error);
}
