package dev.muster.process.keeper.detached;

import dev.muster.api.Channel;

/** One streamed channel of one task. */
public record StreamId(int rank, Channel channel) {}
