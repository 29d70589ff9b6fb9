/* Usage: replay INTERFACE CAPTURE. Sends each frame of a capture at the time that it is stamped. */
#include <pcap/pcap.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"

int main(int argc, char **argv)
{
	struct error error = {"usage: replay INTERFACE CAPTURE"};
	pcap_t *from = argc == 3 ? pcap_open_offline(argv[2], error.text) : NULL;
	pcap_t *to = from ? pcap_open_live(argv[1], 1, 0, 1, error.text) : NULL;
	struct pcap_pkthdr *header;
	const u_char *data;

	if (!to)
		return log_failure(&error);
	while (pcap_next_ex(from, &header, &data) == 1) {
		struct timespec due = {header->ts.tv_sec, header->ts.tv_usec * NS_PER_US};

		clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &due, NULL);
		if (pcap_inject(to, data, header->caplen) < 0) {
			error_format(&error, "%s: %s", argv[1], pcap_geterr(to));
			return log_failure(&error);
		}
	}
	pcap_close(to);
	pcap_close(from);
	return 0;
}
