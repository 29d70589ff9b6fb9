#include "marker/ethtool.h"

#include <fnmatch.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "marker/netdev.h"

/*
 * The kernel writes as many statistics as it has, whatever the buffer holds, and their number
 * grows with the queues. This room, untouched as a rule, covers a change between two calls.
 */
#define SPARE_STATISTICS 65536

static bool ask(const struct ethtool *ethtool, void *command)
{
	return netdev_ioctl(ethtool->netdev.s, SIOCETHTOOL, &(struct ifreq){.ifr_data = command});
}

static void *allocate(size_t header_size, uint32_t n, size_t item_size)
{
	return mem_zeroed(1, header_size + ((size_t)n + SPARE_STATISTICS) * item_size);
}

static bool read_names(struct ethtool *ethtool, uint32_t n)
{
	ethtool_free(ethtool);
	ethtool->names = allocate(sizeof *ethtool->names, n, ETH_GSTRING_LEN);
	ethtool->values = allocate(sizeof *ethtool->values, n, sizeof *ethtool->values->data);
	*ethtool->names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, n};
	if (!ask(ethtool, ethtool->names) || ethtool->names->len != n)
		return false;
	ethtool->n = n;
	return true;
}

bool ethtool_read(struct ethtool *ethtool)
{
	struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};

	if (!ask(ethtool, &driver) || driver.n_stats == 0)
		return false;
	if (driver.n_stats != ethtool->n && !read_names(ethtool, driver.n_stats))
		return false;
	*ethtool->values = (struct ethtool_stats){ETHTOOL_GSTATS, ethtool->n};
	return ask(ethtool, ethtool->values) && ethtool->values->n_stats == ethtool->n;
}

bool ethtool_sum(const struct ethtool *ethtool, const char *pattern, uint64_t *sum)
{
	bool found = false;

	for (size_t i = 0; i < ethtool->n; i++) {
		char name[ETH_GSTRING_LEN + 1] = {0};

		memcpy(name, ethtool->names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		if (fnmatch(pattern, name, 0) == 0) {
			*sum += ethtool->values->data[i];
			found = true;
		}
	}
	return found;
}

void ethtool_free(struct ethtool *ethtool)
{
	free(ethtool->names);
	free(ethtool->values);
	*ethtool = (struct ethtool){.netdev = ethtool->netdev};
}
