/* Answers as Linux 6.1 does, which has no tcx links, so that tc filters are tested everywhere. */
#include <bpf/bpf.h>
#include <errno.h>

int bpf_link_create(int prog_fd, int target_fd, enum bpf_attach_type attach_type,
                    const struct bpf_link_create_opts *opts)
{
	(void)prog_fd;
	(void)target_fd;
	(void)attach_type;
	(void)opts;
	errno = EINVAL;
	return -EINVAL;
}
