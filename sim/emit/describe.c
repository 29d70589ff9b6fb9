#include "sim/emit/describe.h"

#include <errno.h>

#include "lib/wire/fabric_file.h"
#include "lib/wire/json.h"

/* Takes over `root`. */
static bool save(json_t *root, const char *path, struct error *error)
{
	FILE *file = fopen(path, "w");
	bool saved = file && json_dumpf(mem_check(root), file, JSON_INDENT(2)) == 0 &&
	             fputc('\n', file) != EOF;

	saved = file && fclose(file) == 0 && saved;
	if (!saved)
		error_format(error, "%s: %s", path, strerror(errno));
	json_decref(root);
	return saved;
}

static json_t *describe_node(const struct topology *topology, node_id id)
{
	const struct node *node = &topology->fabric->nodes.at[id];
	struct word mac = mac_text(node->macs.at[0]);

	if (!node->is_host)
		return json_pack("{ss ss}", "role", "switch", "mac", mac.s);

	struct ip ip = topology_host_ip(topology, id - topology_host_node(topology, 0));
	const char *port = fabric_port_short_name(topology->fabric, node->ports.at[0]);

	return json_pack("{ss s{s{ss s[s]}}}", "role", "host", "ports", port, "mac", mac.s, "ip",
	                 ip_text(&ip).s);
}

bool describe_fabric(const struct topology *topology, bool ingress_only, const char *path,
                     struct error *error)
{
	const struct fabric *fabric = topology->fabric;
	const struct marking *marking = &fabric->marking;
	json_t *nodes = json_object();
	json_t *links = json_array();
	json_t *taps = ingress_only ? json_object() : NULL;

	for (node_id node = 0; node < fabric->nodes.n; node++) {
		const char *name = fabric->nodes.at[node].name;

		json_object_set_new(nodes, name, describe_node(topology, node));
		if (ingress_only && !fabric->nodes.at[node].is_host)
			json_object_set_new(taps, name,
			                    json_pack("{s[s+]}", "sees", name, ":*:rx"));
	}
	for (port_id id = 0; id < fabric->ports.n; id++) {
		const struct port *port = &fabric->ports.at[id];

		if (id < port->peer)
			json_array_append_new(links, json_pack("[ss]", port->name,
			                                       fabric->ports.at[port->peer].name));
	}
	return save(json_pack("{si s{sI s[ii]} so so so*}", "version", FABRIC_FILE_VERSION,
	                      "marking", "interval_ms", (json_int_t)marking->interval_ms, "dscp",
	                      marking->dscp[0], marking->dscp[1], "nodes", nodes, "links", links,
	                      "taps", taps),
	            path, error);
}

bool describe_truth(const struct fabric *fabric, const fault_list *faults, const char *path,
                    struct error *error)
{
	json_t *truth = json_object();

	array_for_each (fault, faults) {
		struct element_name name = element_name(fabric, fault->element);
		json_int_t dropped = json_integer_value(json_object_get(truth, name.s)) +
		                     (json_int_t)fault->dropped;

		if (dropped > 0)
			json_object_set_new(truth, name.s, json_integer(dropped));
	}
	return save(truth, path, error);
}
