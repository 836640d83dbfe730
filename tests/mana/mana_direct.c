// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The MANA model and its doorbell trap, driven as DPDK drives them, under either
 * libmana. It links the system's, and prints which library ends up serving it.
 * The formats are spelled out as words, apart from the headers that the model uses.
 */
/* build: tests/ethernet/packet.c ibverbs mana cmocka dl */
#include <dlfcn.h>
#include <infiniband/manadv.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/mana/rig.h"

/* No power of two, as DPDK may ask. */
#define CQ_ENTRIES 6

enum {
	SQ_DOORBELL = 0x000,
	RQ_DOORBELL = 0x400,
	CQ_DOORBELL = 0x800,
	SHORT_OOB = 2 << 8,
	LONG_OOB = 6 << 8,
	COMPLETION = 1 << 6,
	RX_OK = COMPLETION | 1,
	RX_TRUNCATED = COMPLETION | 4,
	TX_OK = COMPLETION | 32,
};

struct queue {
	uint32_t *ring;
	uint32_t size, id, posted, doorbell;
	struct manadv_cq cq;
	uint32_t cq_head;
};

static char *doorbell_page;

static void *alloc_ring(size_t size, void *data)
{
	return memset(made(aligned_alloc(4096, size)), 0, size);
}

static void free_ring(void *ring, void *data)
{
	free(ring);
}

static struct ibv_cq *new_cq(struct ibv_comp_channel *channel)
{
	struct manadv_ctx_allocators allocators = { alloc_ring, free_ring };

	assert_int_equal(
		manadv_set_context_attr(rig.context, MANADV_CTX_ATTR_BUF_ALLOCATORS, &allocators),
		0);
	return made(ibv_create_cq(rig.context, CQ_ENTRIES, NULL, channel, 0));
}

static struct queue new_sender(void)
{
	struct ibv_qp_init_attr_ex attr = raw_qp_attr(new_cq(NULL), CQ_ENTRIES, 1);
	struct manadv_qp qp;
	struct manadv_cq cq;
	struct manadv_obj objects = { .qp = { made(ibv_create_qp_ex(rig.context, &attr)), &qp },
				      .cq = { attr.send_cq, &cq } };

	assert_int_equal(manadv_init_obj(&objects, MANADV_OBJ_QP | MANADV_OBJ_CQ), 0);
	doorbell_page = qp.db_page;
	return (struct queue){ qp.sq_buf, qp.sq_size, qp.sq_id, 0, SQ_DOORBELL, cq, cq.count };
}

static struct queue new_receiver(struct ibv_comp_channel *channel)
{
	struct ibv_wq *wq = new_wq(new_cq(channel), CQ_ENTRIES, 1);
	struct manadv_rwq rq;
	struct manadv_cq cq;
	struct manadv_obj objects = { .cq = { wq->cq, &cq }, .rwq = { wq, &rq } };

	start_receiving(&wq, 0);
	assert_int_equal(manadv_init_obj(&objects, MANADV_OBJ_RWQ | MANADV_OBJ_CQ), 0);
	return (struct queue){ rq.buf, rq.size, rq.wq_id, 0, RQ_DOORBELL, cq, cq.count };
}

static void ring(uint32_t doorbell, uint32_t id, uint64_t high)
{
	__atomic_store_n((uint64_t *)(doorbell_page + doorbell), id | high << 32, __ATOMIC_RELEASE);
}

/* Posts a WQE of one SGE, whatever @shape claims. */
static void post(struct queue *queue, uint32_t shape, const uint32_t oob[6], uint32_t slot,
		 uint32_t length)
{
	uint32_t wqe[16] = { 0, shape }, oob_words = (shape & 0x700) == LONG_OOB ? 6 : 2;
	uint64_t address = (uintptr_t)rig.slots[slot];
	uint32_t sge[] = { address, address >> 32, key_of(slot), length };

	if (oob)
		memcpy(&wqe[2], oob, oob_words * sizeof(*oob));
	memcpy(&wqe[2 + oob_words], sge, sizeof(sge));
	for (uint32_t i = 0; i < (oob_words == 6 ? 16U : 8U); i++, queue->posted += 4)
		queue->ring[queue->posted % queue->size / 4] = wqe[i];
	ring(queue->doorbell, queue->id, queue->posted);
}

static const uint32_t *await(struct queue *queue)
{
	uint32_t *cqe = (uint32_t *)queue->cq.buf + (size_t)(queue->cq_head % queue->cq.count) * 16;
	uint32_t owner = queue->cq_head++ / queue->cq.count % 8;
	uint64_t deadline = now_ns() + PATIENCE_NS;

	while (__atomic_load_n(&cqe[15], __ATOMIC_ACQUIRE) >> 29 != owner) {
		assert_true(now_ns() < deadline);
		sched_yield();
	}
	assert_int_equal(cqe[15] & 0x1ffffff, queue->id | (queue->doorbell == SQ_DOORBELL) << 24);
	return cqe;
}

static void arm(const struct queue *queue, bool armed)
{
	ring(CQ_DOORBELL, queue->cq.cq_id,
	     queue->cq_head % (8 * queue->cq.count) | (uint32_t)armed << 31);
}

static void pass_frame(struct queue *sender, struct queue *receiver)
{
	post(receiver, SHORT_OOB | 1, NULL, 0, SLOT_SIZE);
	post(sender, SHORT_OOB | 1, NULL, SEND_SLOT, load_frame(&(struct packet_spec){}));
	assert_int_equal(await(sender)[0], TX_OK);
}

static void checksums_and_tags_are_offloaded(void **state)
{
	const uint32_t ip_good = 1 << 25, ip_bad = 1 << 26, tcp_good = 1 << 27, tcp_bad = 1 << 28;
	struct packet_spec spec = { .tcp = true, .payload_length = 77, .no_checksums = true };
	struct queue sender = new_sender(), receiver = new_receiver(NULL);
	uint32_t length = load_frame(&spec);
	const uint32_t *cqe;

	for (int i = 0; i < 3; i++)
		post(&receiver, SHORT_OOB | 1, NULL, i, SLOT_SIZE);
	post(&sender, SHORT_OOB | 1, (uint32_t[6]){ 1 << 7 }, SEND_SLOT, length);
	assert_int_equal(await(&receiver)[1], ip_bad | tcp_bad);
	post(&sender, SHORT_OOB | 1, (uint32_t[6]){ 1 << 7 | 1 << 4 }, SEND_SLOT, length);
	assert_int_equal(await(&receiver)[1], ip_good | tcp_bad);

	post(&sender, LONG_OOB | 1,
	     (uint32_t[6]){ 1 | 1 << 4 | 1 << 5, 0, 1 << 3 | 5 << 16 | 291 << 20 }, SEND_SLOT,
	     length);
	cqe = await(&receiver);
	assert_int_equal(cqe[0], RX_OK);
	assert_int_equal(cqe[1], ip_good | tcp_good | 1 << 12 | 291);
	spec.no_checksums = false;
	expect_frame(2, cqe[2], &spec);
	/* Only the last send asked for a CQE. */
	assert_int_equal(await(&sender)[0], TX_OK);
	assert_int_equal(((uint32_t *)sender.cq.buf)[16], 0);
}

/* The owner bits go round twice. */
static void each_arming_gives_one_event(void **state)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(rig.context));
	struct queue sender = new_sender(), receiver = new_receiver(channel);

	for (int i = 0; i < 8 * CQ_ENTRIES; i++) {
		arm(&receiver, true);
		pass_frame(&sender, &receiver);
		expect_event(channel);
		await(&receiver);

		pass_frame(&sender, &receiver);
		assert_false(has_event(channel, 0));
		arm(&receiver, true);
		expect_event(channel);
		await(&receiver);
	}
	arm(&receiver, true);
	arm(&receiver, false);
	assert_false(has_event(channel, 20));
	pass_frame(&sender, &receiver);
	assert_false(has_event(channel, 20));
}

static void the_same_arming_twice_counts_once(void **state)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(rig.context));
	struct queue sender = new_sender(), receiver = new_receiver(channel);

	for (int i = 0; i < 2; i++) {
		arm(&receiver, true);
		pass_frame(&sender, &receiver);
		if (!i)
			expect_event(channel);
	}
	assert_false(has_event(channel, 20));
}

static void an_arming_ahead_of_the_nic_is_dropped(void **state)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(rig.context));
	struct queue sender = new_sender(), receiver = new_receiver(channel), ahead = receiver;

	ahead.cq_head++;
	arm(&ahead, true);
	for (int i = 0; i < 2; i++)
		pass_frame(&sender, &receiver);
	assert_false(has_event(channel, 20));
	arm(&ahead, true);
	expect_event(channel);
}

static void an_arming_after_eight_silent_laps_is_lost(void **state)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(rig.context));
	struct queue sender = new_sender(), receiver = new_receiver(channel);

	for (int i = 0; i < 8 * CQ_ENTRIES; i++) {
		pass_frame(&sender, &receiver);
		await(&receiver);
	}
	arm(&receiver, true);
	pass_frame(&sender, &receiver);
	await(&receiver);
	assert_false(has_event(channel, 20));

	arm(&receiver, true);
	pass_frame(&sender, &receiver);
	expect_event(channel);
}

static void malformed_wqes_complete_in_error(void **state)
{
	static const uint32_t shapes[] = { 1, 7 << 8 | 1, SHORT_OOB, SHORT_OOB | 255,
					   SHORT_OOB | 9 };
	uint32_t length = load_frame(&(struct packet_spec){});
	struct queue receiver = new_receiver(NULL), sender;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		sender = new_sender();
		post(&sender, shapes[i], NULL, SEND_SLOT, length);
		assert_in_range(await(&sender)[0] & 0xff, TX_OK + 1, TX_OK + 9);
	}
	sender = new_sender();
	ring(SQ_DOORBELL, sender.id, 0x7fffffe1);
	assert_in_range(await(&sender)[0] & 0xff, TX_OK + 1, TX_OK + 9);

	sender = new_sender();
	ring(SQ_DOORBELL, 0xffffff, 32);
	ring(SQ_DOORBELL, receiver.id, 32);
	ring(0xff8, sender.id, 32);
	pass_frame(&sender, &receiver);
	assert_int_equal(await(&receiver)[0], RX_OK);

	post(&receiver, SHORT_OOB | 200, NULL, 0, SLOT_SIZE);
	post(&sender, SHORT_OOB | 1, NULL, SEND_SLOT, length);
	assert_int_equal(await(&receiver)[0] & 0xff, RX_TRUNCATED);
}

static void a_cq_serves_one_queue(void **state)
{
	struct ibv_qp_init_attr_ex attr = raw_qp_attr(new_cq(NULL), 4, 1);
	struct ibv_wq *wqs[] = { new_wq(attr.send_cq, 4, 1), new_wq(attr.send_cq, 4, 1) };

	claim_receiving_port();
	expect_refused(try_rss_qp(wqs, 1, IBV_RX_HASH_FUNC_TOEPLITZ), EPROTO);
	/* The first WQ has used the CQ up. */
	expect_refused(ibv_create_qp_ex(rig.context, &attr), EPROTO);

	attr = raw_qp_attr(new_cq(NULL), 4, 1);
	made(ibv_create_qp_ex(rig.context, &attr));
	expect_refused(ibv_create_qp_ex(rig.context, &attr), EPROTO);
}

static struct ibv_qp *try_raw_qp(struct ibv_pd *pd, uintptr_t port)
{
	struct ibv_qp_init_attr_ex attr = raw_qp_attr(new_cq(NULL), 4, 1);

	attr.pd = domain_on_port(pd, port);
	return ibv_create_qp_ex(rig.context, &attr);
}

static void a_port_and_a_pd_are_tied_by_raw_qps(void **state)
{
	struct ibv_wq *wq = new_wq(new_cq(NULL), 4, 1);
	struct ibv_pd *first = new_pd(), *second = new_pd();
	struct ibv_qp *qp;

	expect_refused(try_raw_qp(first, 3), EINVAL);
	expect_refused(try_rss_qp(&wq, 0, IBV_RX_HASH_FUNC_TOEPLITZ), EINVAL);
	qp = made(try_raw_qp(first, 2));
	expect_refused(try_raw_qp(first, 1), EINVAL);
	expect_refused(try_raw_qp(second, 2), EBUSY);
	expect_refused(try_rss_qp(&wq, 0, IBV_RX_HASH_FUNC_TOEPLITZ), EINVAL);

	assert_int_equal(ibv_destroy_qp(qp), 0);
	made(try_raw_qp(first, 1));
	start_receiving(&wq, 0);
}

static void the_kernels_limits_hold(void **state)
{
	struct ibv_wq *wq = new_wq(new_cq(NULL), 4, 1);
	struct ibv_device_attr device;

	claim_receiving_port();
	expect_refused(try_rss_qp(&wq, 0, IBV_RX_HASH_FUNC_TOEPLITZ << 1), EINVAL);
	assert_int_equal(ibv_query_device(rig.context, &device), 0);
	assert_int_equal(device.max_cqe, device.max_qp_wr);
	expect_refused(ibv_create_cq(rig.context, device.max_cqe + 1, NULL, NULL, 0), EINVAL);
}

static void a_raw_qp_takes_any_sizes_and_has_no_number(void **state)
{
	struct ibv_qp_init_attr_ex attr = raw_qp_attr(new_cq(NULL), 256, 1);

	attr.cap.max_recv_wr = attr.cap.max_recv_sge = 1;
	attr.cap.max_inline_data = 64;
	assert_int_equal(((struct ibv_qp *)made(ibv_create_qp_ex(rig.context, &attr)))->qp_num, 0);
}

static void *volatile fault_address;

static void mend_fault(int number, siginfo_t *info, void *context)
{
	fault_address = info->si_addr;
	mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

static void the_programs_own_faults_reach_its_handler(void **state)
{
	struct sigaction action = { .sa_sigaction = mend_fault, .sa_flags = SA_SIGINFO }, old, seen;
	struct queue sender = new_sender(), receiver = new_receiver(NULL);
	sigset_t all, before;

	assert_int_equal(sigaction(SIGSEGV, &action, &old), 0);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pass_frame(&sender, &receiver);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	assert_null(fault_address);

	/* Even at the address that the doorbell page had. */
	close_rig(state);
	assert_ptr_equal(mmap(doorbell_page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			 doorbell_page);
	ring(SQ_DOORBELL, 1, 0);
	assert_ptr_equal(fault_address, doorbell_page);
	assert_int_equal(sigaction(SIGSEGV, &old, &seen), 0);
	assert_ptr_equal(seen.sa_sigaction, mend_fault);
	open_rig(state);
}

static void a_fault_with_no_handler_still_kills(void **state)
{
	for (int sent = 0; sent < 2; sent++) {
		int status;

		if (!fork()) {
			setrlimit(RLIMIT_CORE, &(struct rlimit){});
			signal(SIGSEGV, SIG_DFL);
			if (sent)
				raise(SIGSEGV);
			else
				*(volatile char *)mmap(NULL, 1, PROT_READ,
						       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
			_exit(0);
		}
		wait(&status);
		assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
	}
}

static void print_library(const char *role, void *function)
{
	Dl_info found;

	assert_true(dladdr(function, &found));
	printf("%s: %s\n", role, found.dli_fname);
}

static void name_the_libraries(void **state)
{
	print_library("context", (void *)rig.context->ops._compat_reg_mr);
	print_library("manadv", dlsym(RTLD_NEXT, "manadv_init_obj"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(name_the_libraries),
		RIG_TEST(checksums_and_tags_are_offloaded),
		RIG_TEST(each_arming_gives_one_event),
		RIG_TEST(the_same_arming_twice_counts_once),
		RIG_TEST(an_arming_ahead_of_the_nic_is_dropped),
		RIG_TEST(an_arming_after_eight_silent_laps_is_lost),
		RIG_TEST(malformed_wqes_complete_in_error),
		RIG_TEST(a_cq_serves_one_queue),
		RIG_TEST(a_port_and_a_pd_are_tied_by_raw_qps),
		RIG_TEST(the_kernels_limits_hold),
		RIG_TEST(a_raw_qp_takes_any_sizes_and_has_no_number),
		RIG_TEST(the_programs_own_faults_reach_its_handler),
		RIG_TEST(a_fault_with_no_handler_still_kills),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
