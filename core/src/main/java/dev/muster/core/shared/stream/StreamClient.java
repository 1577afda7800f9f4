package dev.muster.core.shared.stream;

import static dev.muster.api.SchedulerException.Code.CLOSED;
import static dev.muster.api.SchedulerException.Code.WRONG_STATE;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.OutputChunk;
import dev.muster.api.SchedulerException;
import dev.muster.api.TaskInput;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.wire.Frame;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A client's end of task streams. It has a loop of its own, so bulk data never delays orders. */
public final class StreamClient {
  /** A node that has missed the end of a reader is told again, for so many readers. */
  private static final int FINISHED_KEPT = 1 << 14;

  private final Machine machine;
  private final boolean resumes;
  private final Map<Long, OutputReader> readers = new LinkedHashMap<>();
  private final Map<Long, InputWriter> writers = new LinkedHashMap<>();
  private final Set<Long> finished = new LinkedHashSet<>();

  /**
   * The streams of one address.
   *
   * @param resumes whether nodes are to keep output for the next process at this address
   */
  public StreamClient(Machine machine, boolean resumes) {
    this.machine = machine;
    this.resumes = resumes;
  }

  /** Reads all of a step's output, but for so much, once its route is known. Any thread. */
  public CompletableFuture<Void> read(
      CompletableFuture<Optional<StreamRoute>> route,
      Map<Channel, Map<Integer, Long>> alreadyRead,
      Consumer<? super OutputChunk> consumer) {
    return read(route, new ReadOffsets(alreadyRead, false), consumer);
  }

  /** Reads what no earlier reader has consumed. Any thread. */
  public CompletableFuture<Void> readRest(
      CompletableFuture<Optional<StreamRoute>> route, Consumer<? super OutputChunk> consumer) {
    return read(route, new ReadOffsets(Map.of(), true), consumer);
  }

  private CompletableFuture<Void> read(
      CompletableFuture<Optional<StreamRoute>> route,
      ReadOffsets offsets,
      Consumer<? super OutputChunk> consumer) {
    CompletableFuture<Void> done = new LoopFuture<>();
    Consumer<StreamRoute> connect = found -> connect(found, offsets, consumer, done);
    whenDone(
        route,
        found -> found.ifPresentOrElse(connect, () -> machine.complete(done)),
        failure -> machine.fail(done, failure));
    return done;
  }

  /** Feeds a step's input once its route is known; empty if it never started. Any thread. */
  public TaskInput write(CompletableFuture<Optional<StreamRoute>> route) {
    InputWriter writer = new InputWriter(machine);
    whenDone(
        route,
        found -> found.ifPresentOrElse(known -> connect(known, writer), writer::stepEnded),
        writer::abort);
    return writer;
  }

  public void onFrame(Address from, Frame frame) {
    int type = frame.type();
    long key = StreamFrames.keyOf(frame);
    InputWriter writer = writers.get(key);
    OutputReader reader = readers.get(key);
    switch (type) {
      case FrameType.INPUT_ATTACHED, FrameType.INPUT_ACK, FrameType.INPUT_GONE -> {
        if (writer != null) {
          writer.onFrame(from, frame);
        }
      }
      case FrameType.OUTPUT_ATTACHED, FrameType.OUTPUT_DATA, FrameType.OUTPUT_GONE -> {
        if (reader != null) {
          reader.onFrame(from, frame);
        } else if (type == FrameType.OUTPUT_DATA && (!resumes || finished.contains(key))) {
          new Peer(machine, from, key, Flow.OUTPUT).unwanted();
        }
      }
      default -> {} // From a later version.
    }
  }

  /** The machine is closing. */
  public void abortAll(SchedulerException cause) {
    List.copyOf(readers.values()).forEach(reader -> reader.finish(cause));
    writers.values().forEach(writer -> writer.abort(cause));
  }

  private void connect(
      StreamRoute route,
      ReadOffsets offsets,
      Consumer<? super OutputChunk> consumer,
      CompletableFuture<Void> done) {
    long key = route.step().key();
    if (machine.loop().isClosed() || readers.containsKey(key)) {
      machine.fail(done, refusal("output", route));
      return;
    }
    OutputReader reader =
        new OutputReader(machine, route, offsets, consumer, done, failure -> forget(key, failure));
    readers.put(key, reader);
    reader.start();
    whenDone(route.end(), reader::stepEnded, reader::finish);
  }

  private boolean forget(long key, @Nullable Throwable failure) {
    readers.remove(key);
    if (!resumes) {
      return true;
    }
    if (failure instanceof SchedulerException e && e.code() == CLOSED) {
      return false;
    }
    finished.add(key);
    if (finished.size() > FINISHED_KEPT) {
      finished.remove(finished.iterator().next());
    }
    return true;
  }

  private void connect(StreamRoute route, InputWriter writer) {
    long key = route.step().key();
    if (machine.loop().isClosed() || writers.putIfAbsent(key, writer) != null) {
      writer.abort(refusal("input", route));
      return;
    }
    writer.start(route);
    whenDone(
        route.end(),
        end -> requireNonNull(writers.remove(key)).stepEnded(),
        failure -> requireNonNull(writers.remove(key)).abort(failure));
  }

  private SchedulerException refusal(String stream, StreamRoute route) {
    String taken = "the " + stream + " of step " + route.id() + " is already taken";
    return machine.loop().isClosed()
        ? Machine.closed()
        : new SchedulerException(WRONG_STATE, taken);
  }

  /** Goes on with one of the two actions, on the loop. */
  private <T> void whenDone(
      CompletableFuture<T> future, Consumer<T> onValue, Consumer<Throwable> onFailure) {
    var unused =
        future.whenComplete(
            (value, thrown) -> {
              Throwable failure = new Outcome<>(value, thrown).failure();
              machine
                  .loop()
                  .postAlways(
                      failure == null
                          ? () -> onValue.accept(value)
                          : () -> onFailure.accept(failure));
            });
  }
}
