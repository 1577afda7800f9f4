package dev.muster.core.controller.queue;

import org.jspecify.annotations.Nullable;

/**
 * The time for which a job would hold its nodes.
 *
 * @param inside the reservation that it runs in
 */
record Window(long from, long to, @Nullable Reserved inside) {}
