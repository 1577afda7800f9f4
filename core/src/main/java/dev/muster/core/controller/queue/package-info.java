/** Decides which pending job starts when: order, limits, reservations, backfill and preemption. */
package dev.muster.core.controller.queue;
