package dev.muster.core.stream;

import static java.util.Objects.requireNonNull;

import dev.muster.api.OutputChunk;
import dev.muster.api.TaskInput;
import dev.muster.api.spi.Address;
import dev.muster.core.loop.LoopFuture;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Outcome;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.wire.WireReader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A client's end of task streams. It has a loop of its own, so bulk data never delays orders. */
public final class StreamClient {
  private final Machine machine;
  private final Map<Long, OutputReader> readers = new LinkedHashMap<>();
  private final Map<Long, InputWriter> writers = new LinkedHashMap<>();

  public StreamClient(Machine machine) {
    this.machine = machine;
  }

  /** Reads a step's output once its route is known; empty if it never started. Any thread. */
  public CompletableFuture<Void> read(
      CompletableFuture<Optional<StreamRoute>> route, Consumer<? super OutputChunk> consumer) {
    CompletableFuture<Void> done = new LoopFuture<>();
    whenDone(
        route,
        outcome -> {
          if (outcome.failure() != null) {
            machine.fail(done, outcome.failure());
          } else {
            requireNonNull(outcome.value())
                .ifPresentOrElse(
                    found -> connect(found, consumer, done), () -> machine.complete(done));
          }
        });
    return done;
  }

  /** Feeds a step's input once its route is known; empty if it never started. Any thread. */
  public TaskInput write(CompletableFuture<Optional<StreamRoute>> route) {
    InputWriter writer = new InputWriter(machine);
    whenDone(
        route,
        outcome -> connect(writer, Objects.requireNonNullElse(outcome.value(), Optional.empty())));
    return writer;
  }

  public void onFrame(Address from, int type, WireReader in) {
    Peer peer = new Peer(machine, from, in.getLong());
    boolean input =
        type == FrameType.STREAM_ACK || (type != FrameType.STREAM_DATA && in.getBoolean());
    InputWriter writer = writers.get(peer.key());
    OutputReader reader = readers.get(peer.key());
    if (input && writer != null) {
      writer.onFrame(from, type, in);
    } else if (!input && reader != null) {
      reader.onFrame(from, type, in);
    } else if (type == FrameType.STREAM_DATA) {
      peer.gone(false);
    }
  }

  /** The machine is closing. */
  public void abortAll() {
    List.copyOf(readers.values()).forEach(reader -> reader.abort(Machine.closed()));
    writers.values().forEach(InputWriter::stepEnded);
  }

  private void connect(
      StreamRoute route, Consumer<? super OutputChunk> consumer, CompletableFuture<Void> done) {
    long key = route.step().key();
    OutputReader reader =
        new OutputReader(machine, route, consumer, done, () -> readers.remove(key));
    if (machine.loop().isClosed()) {
      reader.abort(Machine.closed());
      return;
    }
    readers.put(key, reader);
    reader.start();
    whenDone(
        route.end(),
        outcome -> {
          if (outcome.failure() != null) {
            reader.abort(outcome.failure());
          } else {
            reader.stepEnded(requireNonNull(outcome.value()));
          }
        });
  }

  private void connect(InputWriter writer, Optional<StreamRoute> found) {
    if (found.isEmpty() || machine.loop().isClosed()) {
      writer.stepEnded();
      return;
    }
    StreamRoute route = found.get();
    writers.put(route.step().key(), writer);
    writer.start(route);
    whenDone(
        route.end(),
        outcome -> {
          writers.remove(route.step().key());
          writer.stepEnded();
        });
  }

  private <T> void whenDone(CompletableFuture<T> future, Consumer<Outcome<T>> action) {
    var unused =
        future.whenComplete(
            (value, failure) ->
                machine.loop().postAlways(() -> action.accept(new Outcome<>(value, failure))));
  }
}
