#include "sim/emit/recording.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "sim/emit/capture.h"
#include "sim/emit/craft.h"
#include "sim/emit/describe.h"

struct recorder {
	const struct recording *recording;
	const struct fabric *fabric;
	struct capture **captures; /* by node; NULL where there is no tap */
	uint8_t frame[CRAFT_FRAME_MAX];
};

static void record_packet(void *context, point_id point, int64_t time_ns,
                          const struct packet *packet)
{
	struct recorder *recorder = context;
	node_id node = recorder->fabric->ports.at[point_port(point)].node;
	bool mirrored = !recorder->recording->ingress_only ||
	                point_direction(point) == DIRECTION_RX ||
	                recorder->fabric->nodes.at[node].is_host;

	if (recorder->captures[node] && mirrored)
		capture_add(recorder->captures[node], time_ns, recorder->frame,
		            craft_roce(packet, recorder->recording->snaplen, recorder->frame));
}

static void record_idle(void *context, node_id node, int64_t time_ns)
{
	struct recorder *recorder = context;
	const struct fabric *fabric = recorder->fabric;
	port_id neighbour = fabric->ports.at[fabric->nodes.at[node].ports.at[0]].peer;

	if (recorder->captures[node])
		capture_add(
			recorder->captures[node], time_ns, recorder->frame,
			craft_lldp(fabric_port_macs(fabric, neighbour)->at[0], recorder->frame));
}

bool recording_prepare_folder(const char *folder, struct error *error)
{
	DIR *directory = mkdir(folder, 0777) == 0 || errno == EEXIST ? opendir(folder) : NULL;
	size_t entries = 0;

	if (!directory)
		return error_set(error, "%s: %s", folder, strerror(errno));
	while (readdir(directory))
		entries++;
	closedir(directory);
	if (entries > 2) /* . and .. */
		return error_set(error, "%s is not empty; name a new folder", folder);
	return true;
}

static bool open_captures(struct recorder *recorder, const struct topology *topology,
                          struct error *error)
{
	const struct recording *recording = recorder->recording;

	for (node_id node = 0; node < recorder->fabric->nodes.n; node++) {
		if (topology_is_spine(topology, node) && !recording->tap_spines)
			continue;

		char *path = text_format("%s/%s.pcap%s", recording->folder,
		                         recorder->fabric->nodes.at[node].name,
		                         recording->gzip ? ".gz" : "");

		recorder->captures[node] = capture_create(path, recording->snaplen, error);
		free(path);
		if (!recorder->captures[node])
			return false;
	}
	return true;
}

bool recording_make(const struct recording *recording, const struct topology *topology,
                    const struct traffic *traffic, fault_list *faults, struct rng *rng,
                    struct error *error)
{
	const struct fabric *fabric = topology->fabric;
	struct recorder recorder = {recording, fabric,
	                            mem_zeroed(fabric->nodes.n, sizeof(struct capture *))};
	char *fabric_path = text_format("%s/fabric.json", recording->folder);
	char *truth_path = text_format("%s/truth.json", recording->folder);
	bool ok = recording_prepare_folder(recording->folder, error) &&
	          describe_fabric(topology, recording->ingress_only, fabric_path, error) &&
	          open_captures(&recorder, topology, error);

	if (ok)
		world_run(topology, traffic, faults, rng,
		          &(struct observer){record_packet, record_idle, &recorder});
	for (node_id node = 0; node < fabric->nodes.n; node++)
		ok = capture_finish(recorder.captures[node], error) && ok;
	ok = ok && describe_truth(fabric, faults, truth_path, error);

	free(recorder.captures);
	free(fabric_path);
	free(truth_path);
	return ok;
}
