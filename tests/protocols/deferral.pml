/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A sender that stages SENDs and may recall them at any moment, against a receiver that places
 * them whenever it polls, or never: see device/datapath/local/deferral.h.
 * Each message lands once and in order, and has landed by the time that it completes at the sender.
 *
 * -DNO_CANCEL leaves the ticket valid in a recall, and -DEARLY_ACK acknowledges a piece before its
 * bytes are copied. Each must break one of those.
 */
#define MESSAGES 4

chan ring = [2] of { byte, byte }; /* a piece's ticket and PSN */

bool locked; /* the responder */
byte valid_ticket, expected_psn; /* under the lock */
byte ack_ticket, ack_psn; /* one word */
byte landed; /* how many messages are in their buffers */

inline land(number)
{
	assert(landed == number);
	landed++;
	expected_psn = number + 1
}

inline pieces_complete(number)
{
	assert(landed >= number);
	completed = number
}

active proctype sender()
{
	byte ticket, last_ticket, completed, staged, seen;

	do
	:: completed == MESSAGES -> break
	/* With nothing in flight, it may send by address, which also offers a ticket. */
	:: completed < MESSAGES && staged == completed ->
		atomic { !locked -> locked = true };
		land(completed);
		if
		:: !ticket -> last_ticket++; ticket = last_ticket; valid_ticket = ticket
		:: else
		fi;
		locked = false;
		staged++;
		pieces_complete(staged)
	:: ticket && staged < MESSAGES && nfull(ring) ->
		ring!ticket, staged;
		staged++
	:: atomic { staged > completed && ack_ticket == ticket && ack_psn > completed ->
			seen = ack_psn };
		pieces_complete(seen)
	/* The recall. Time only decides when it happens, so here it can at any moment. */
	:: staged > completed ->
		atomic { !locked -> locked = true };
		seen = expected_psn;
#ifndef NO_CANCEL
		valid_ticket = 0;
#endif
		locked = false;
		pieces_complete(seen);
		staged = seen;
		ticket = 0
	od;
	assert(landed == MESSAGES)
}

active proctype receiver()
{
	byte ticket, psn;

end:	do
	:: ring?ticket, psn ->
		atomic { !locked -> locked = true };
		if
		:: ticket == valid_ticket && psn == expected_psn ->
#ifdef EARLY_ACK
			atomic { ack_ticket = ticket; ack_psn = psn + 1 };
#endif
			land(psn);
			atomic { ack_ticket = ticket; ack_psn = expected_psn }
		:: else
		fi;
		locked = false
	od
}
