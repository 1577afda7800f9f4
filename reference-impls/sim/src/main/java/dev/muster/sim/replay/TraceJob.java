package dev.muster.sim.replay;

/** What a replay reads of one record. Times are in seconds, and a negative user is unknown. */
record TraceJob(long number, long submit, long run, long request, long size, long user) {}
