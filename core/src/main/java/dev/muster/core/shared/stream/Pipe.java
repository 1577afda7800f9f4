package dev.muster.core.shared.stream;

import dev.muster.api.Channel;

/** One channel of one task. */
record Pipe(int rank, Channel channel) {}
