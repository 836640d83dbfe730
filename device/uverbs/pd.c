// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains, and XRC domains. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/uverbs/context.h"

const struct uverbs_object_type uverbs_pd_type = {
	.name = "PD",
	.id = UVERBS_OBJECT_PD,
	.size = sizeof(struct uverbs_pd),
	UVERBS_LIMIT(max_pd),
};

static int alloc_pd(struct uverbs_command *command)
{
	const struct uverbs_driver *driver = command->context->driver;
	struct ib_uverbs_alloc_pd_resp *out = command->out;
	struct uverbs_pd *pd;
	int error;

	error = uverbs_object_new(command, &uverbs_pd_type, &pd);
	if (error)
		return error;
	pd->number = uverbs_unique_number();
	out->pd_handle = pd->object.handle;
	error = driver->alloc_pd ? driver->alloc_pd(command, pd) : 0;
	if (error)
		uverbs_object_discard(&pd->object);
	return error;
}
UVERBS_WRITE(ALLOC_PD, "alloc_pd", alloc_pd, UVERBS_IN(struct ib_uverbs_alloc_pd),
	     UVERBS_OUT(struct ib_uverbs_alloc_pd_resp));

UVERBS_WRITE(DEALLOC_PD, "dealloc_pd", uverbs_destroy_handle,
	     UVERBS_IN(struct ib_uverbs_dealloc_pd), .destroys = &uverbs_pd_type);
UVERBS_DESTROY_METHOD(UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY, UVERBS_ATTR_DESTROY_PD_HANDLE,
		      "dealloc_pd", uverbs_pd_type);

static int close_xrcd(struct uverbs_object *object, struct uverbs_command *command)
{
	struct xrc_domain *domain = ((struct uverbs_xrcd *)object)->domain;

	if (--domain->references)
		return 0;
	if (domain->fd >= 0)
		close(domain->fd);
	list_remove(&domain->link);
	free(domain);
	return 0;
}

const struct uverbs_object_type uverbs_xrcd_type = {
	.name = "XRC domain",
	.id = UVERBS_OBJECT_XRCD,
	.size = sizeof(struct uverbs_xrcd),
	.destroy = close_xrcd,
};

/* @fd is -1 for a domain that nobody else can open. */
static int create_domain(struct uverbs_command *command, int fd, const struct stat *file,
			 struct xrc_domain **created)
{
	struct xrc_domain *domain = calloc(1, sizeof(*domain));

	if (!domain)
		return uverbs_refuse(command, ENOMEM, "the daemon is out of memory");
	domain->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd >= 0 && domain->fd < 0) {
		free(domain);
		return uverbs_refuse(command, ENOMEM, "the daemon is out of descriptors");
	}
	domain->number = uverbs_unique_number();
	domain->device = file->st_dev;
	domain->inode = file->st_ino;
	list_append(&command->context->device->xrc_domains, &domain->link);
	*created = domain;
	return 0;
}

static int open_domain(struct uverbs_command *command, struct xrc_domain **opened)
{
	const struct ib_uverbs_open_xrcd *in = command->in;
	struct stat file = { 0 };
	int error, fd;

	if (in->fd == UVERBS_NONE)
		return create_domain(command, -1, &file, opened);

	error = request_descriptor(command->request, in->fd, &fd);
	if (error == RETRY)
		return error;
	if (error || fstat(fd, &file))
		return uverbs_refuse(command, EBADF, "descriptor %d is not open", (int)in->fd);

	list_for_each(&command->context->device->xrc_domains, struct xrc_domain, domain, link) {
		if (domain->fd < 0 || domain->device != file.st_dev || domain->inode != file.st_ino)
			continue;
		if (in->oflags & O_EXCL)
			return uverbs_refuse(command, EINVAL,
					     "O_EXCL is set, and the file has a domain");
		*opened = domain;
		return 0;
	}
	if (!(in->oflags & O_CREAT))
		return uverbs_refuse(command, EAGAIN,
				     "the file has no domain, and O_CREAT is not set");
	return create_domain(command, fd, &file, opened);
}

static int open_xrcd(struct uverbs_command *command)
{
	struct ib_uverbs_open_xrcd_resp *out = command->out;
	struct uverbs_xrcd *xrcd;
	int error;

	error = uverbs_require(command, UVERBS_HAS_XRC, "XRC");
	if (!error)
		error = uverbs_object_new(command, &uverbs_xrcd_type, &xrcd);
	if (error)
		return error;
	error = open_domain(command, &xrcd->domain);
	if (error) {
		uverbs_object_discard(&xrcd->object);
		return error;
	}
	xrcd->domain->references++;
	out->xrcd_handle = xrcd->object.handle;
	return 0;
}
UVERBS_WRITE(OPEN_XRCD, "open_xrcd", open_xrcd, UVERBS_IN(struct ib_uverbs_open_xrcd),
	     UVERBS_OUT(struct ib_uverbs_open_xrcd_resp));

UVERBS_WRITE(CLOSE_XRCD, "close_xrcd", uverbs_destroy_handle,
	     UVERBS_IN(struct ib_uverbs_close_xrcd), .destroys = &uverbs_xrcd_type);
UVERBS_DESTROY_METHOD(UVERBS_OBJECT_XRCD, UVERBS_METHOD_XRCD_DESTROY,
		      UVERBS_ATTR_DESTROY_XRCD_HANDLE, "close_xrcd", uverbs_xrcd_type);
