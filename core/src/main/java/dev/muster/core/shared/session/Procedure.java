package dev.muster.core.shared.session;

import dev.muster.core.shared.wire.Codec;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;

/**
 * One kind of request. It has a first answer and may have later ones, such as a job's start and
 * end.
 *
 * @param changes whether it may change anything, so that a lost answer leaves the outcome unknown
 * @param body carries it out, and gives a future for each of its answers
 */
record Procedure<A>(
    int number,
    boolean changes,
    Codec<A> arguments,
    BiFunction<BaseScheduler, A, List<Answer<?>>> body) {
  /** A value to come, and how it travels. */
  record Answer<R>(Codec<R> codec, CompletableFuture<R> value) {}

  /** A request with one answer. */
  record Simple<A, R>(Procedure<A> procedure, Codec<R> answer) {}

  Call.Request with(A values) {
    return new Call.Request(number, Payload.of(arguments, values));
  }

  List<Answer<?>> run(BaseScheduler scheduler, Payload values) {
    return body.apply(scheduler, values.read(arguments));
  }
}
