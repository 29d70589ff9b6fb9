#include "marker/selftest/channel.h"

#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/process.h"

#define ANSWER_S 30
#define RETRY_MS 100

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union address address_of(const struct ip *ip, uint16_t port)
{
	union address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};

	if (ip_is_v4(ip)) {
		address.v4.sin_family = AF_INET;
		memcpy(&address.v4.sin_addr, ip->bytes + 12, 4);
	} else {
		memcpy(&address.v6.sin6_addr, ip, sizeof *ip);
	}
	return address;
}

static struct ip ip_of(const union address *address)
{
	struct ip ip;

	if (address->any.sa_family == AF_INET)
		return ip_from_v4(&address->v4.sin_addr);
	memcpy(&ip, &address->v6.sin6_addr, sizeof ip);
	return ip;
}

/* Closes a descriptor after a failure, whose errno it keeps. Returns -1. */
static int abandon(int fd)
{
	int cause = errno;

	if (fd >= 0)
		close(fd);
	errno = cause;
	return -1;
}

bool channel_route(const struct ip *peer, struct ip *local, struct error *error)
{
	union address address = address_of(peer, CHANNEL_PORT);
	socklen_t size = sizeof address;
	int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, &address.any, size) != 0 ||
	    getsockname(fd, &address.any, &size) != 0) {
		abandon(fd);
		return error_set(error, "cannot reach %s: %s; see ip route get %s", ip_text(peer).s,
		                 strerror(errno), ip_text(peer).s);
	}
	*local = ip_of(&address);
	close(fd);
	return true;
}

static bool may_wait(int64_t deadline_ns)
{
	errno = process_stop_requested() ? EINTR : ETIMEDOUT;
	return !process_stop_requested() && clock_monotonic_ns() < deadline_ns;
}

static bool await(int fd, short events, int64_t deadline_ns)
{
	while (may_wait(deadline_ns))
		if (poll(&(struct pollfd){fd, events, 0}, 1, RETRY_MS) > 0)
			return true;
	return false;
}

static int open_socket(const struct ip *local, uint16_t port)
{
	union address address = address_of(local, port);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
	    bind(fd, &address.any, sizeof address) != 0)
		return abandon(fd);
	return fd;
}

/* Anyone but the peer is turned away. */
static int answer(const struct flow *to_peer, int64_t deadline_ns)
{
	int listener = open_socket(&to_peer->src, CHANNEL_PORT);

	if (listener < 0 || listen(listener, 4) != 0)
		return abandon(listener);

	while (await(listener, POLLIN, deadline_ns)) {
		union address address = {0};
		socklen_t size = sizeof address;
		int fd = accept4(listener, &address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
		struct ip caller = ip_of(&address);

		if (fd >= 0 && ip_equal(&caller, &to_peer->dst)) {
			close(listener);
			return fd;
		}
		abandon(fd);
	}
	return abandon(listener);
}

static bool connects(int fd, const struct ip *peer, int64_t deadline_ns)
{
	union address address = address_of(peer, CHANNEL_PORT);
	int failure = 0;
	socklen_t size = sizeof failure;

	return (connect(fd, &address.any, sizeof address) == 0 || errno == EINPROGRESS) &&
	       await(fd, POLLOUT, deadline_ns) &&
	       getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) == 0 && failure == 0;
}

/* The peer may be started later, so a refusal is tried again. */
static int call(const struct flow *to_peer, int64_t deadline_ns)
{
	while (may_wait(deadline_ns)) {
		int fd = open_socket(&to_peer->src, 0);

		if (fd < 0 || connects(fd, &to_peer->dst, deadline_ns))
			return fd;
		close(fd);
		poll(NULL, 0, RETRY_MS);
	}
	return -1;
}

int channel_open(const struct flow *to_peer, double patience_s, struct error *error)
{
	bool listens = memcmp(&to_peer->src, &to_peer->dst, sizeof to_peer->src) < 0;
	int fd = (listens ? answer : call)(
		to_peer, clock_monotonic_ns() + (int64_t)(patience_s * (double)NS_PER_SECOND));

	if (fd < 0 && errno == ETIMEDOUT)
		error_format(
			error,
			"%s did not turn up within %g s; run dyetrace mark --selftest %s there, "
			"and let TCP port %d through",
			ip_text(&to_peer->dst).s, patience_s, ip_text(&to_peer->src).s,
			CHANNEL_PORT);
	else if (fd < 0)
		error_format(error, "waiting for %s on TCP port %d: %s", ip_text(&to_peer->dst).s,
		             CHANNEL_PORT, strerror(errno));
	return fd;
}

/* Between host and network order, either way. */
static void reorder(uint64_t *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof *words; i++)
		words[i] = htobe64(words[i]);
}

static bool receive(int channel, uint8_t *bytes, size_t size)
{
	int64_t deadline_ns = clock_monotonic_ns() + ANSWER_S * NS_PER_SECOND;

	while (size > 0 && await(channel, POLLIN, deadline_ns)) {
		ssize_t got = recv(channel, bytes, size, 0);

		if (got == 0)
			errno = ECONNRESET;
		if (got <= 0)
			return false;
		bytes += got;
		size -= (size_t)got;
	}
	return size == 0;
}

bool channel_swap(int channel, const void *mine, void *theirs, size_t size, struct error *error)
{
	reorder(memcpy(theirs, mine, size), size);
	/* Messages are small and take turns, so the socket always has room. */
	if (send(channel, theirs, size, MSG_NOSIGNAL) == (ssize_t)size &&
	    receive(channel, theirs, size)) {
		reorder(theirs, size);
		return true;
	}
	if (process_stop_requested())
		return error_set(error, "the self-test was interrupted");
	return error_set(error, "lost the peer: %s; its own output may say why", strerror(errno));
}
