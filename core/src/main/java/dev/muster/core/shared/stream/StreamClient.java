package dev.muster.core.shared.stream;

import static dev.muster.api.SchedulerException.Code.CLOSED;
import static dev.muster.api.SchedulerException.Code.WRONG_STATE;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.OutputChunk;
import dev.muster.api.OutputPage;
import dev.muster.api.OutputQuery;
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
import java.util.concurrent.ThreadLocalRandom;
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

  /** The steps whose output came before its reader and was dropped, up to as many. */
  private final Set<Long> missed = new LinkedHashSet<>();

  private final Map<Long, PageReader> pageReaders = new LinkedHashMap<>();

  /**
   * It starts anywhere, since a node may still hold a request of the last process at this address.
   */
  private long lastPageKey = ThreadLocalRandom.current().nextLong(1L << 48, 1L << 49);

  /** Asks the controller where an output is. */
  public interface Finder {
    /** Unless the key is 0, the node is told to answer the request that has it. */
    CompletableFuture<OutputSource> find(OutputQuery query, long key);
  }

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
    return read(route, new ReadOffsets(alreadyRead, false), false, consumer);
  }

  /** The same for a step whose launch has named this node as its reader. */
  public CompletableFuture<Void> readAnnounced(
      CompletableFuture<Optional<StreamRoute>> route,
      Map<Channel, Map<Integer, Long>> alreadyRead,
      Consumer<? super OutputChunk> consumer) {
    return read(route, new ReadOffsets(alreadyRead, false), true, consumer);
  }

  /** Reads what no earlier reader has consumed. Any thread. */
  public CompletableFuture<Void> readRest(
      CompletableFuture<Optional<StreamRoute>> route, Consumer<? super OutputChunk> consumer) {
    return read(route, new ReadOffsets(Map.of(), true), false, consumer);
  }

  private CompletableFuture<Void> read(
      CompletableFuture<Optional<StreamRoute>> route,
      ReadOffsets offsets,
      boolean announced,
      Consumer<? super OutputChunk> consumer) {
    CompletableFuture<Void> done = new LoopFuture<>();
    Consumer<StreamRoute> connect = found -> connect(found, offsets, announced, consumer, done);
    whenDone(
        route,
        found -> found.ifPresentOrElse(connect, () -> machine.complete(done)),
        failure -> machine.fail(done, failure));
    return done;
  }

  /** Reads one page of a job's output. Any thread. */
  public CompletableFuture<OutputPage> page(Finder finder, OutputQuery query) {
    CompletableFuture<OutputPage> page = new LoopFuture<>();
    machine
        .loop()
        .postAlways(
            new PageReader(this, machine, finder, query, false, page::complete, page)::fetch);
    return page;
  }

  /** Reads a job's output to its end. Any thread. */
  public CompletableFuture<Void> follow(
      Finder finder, OutputQuery query, Consumer<? super OutputPage> reader) {
    CompletableFuture<Void> done = new LoopFuture<>();
    machine
        .loop()
        .postAlways(new PageReader(this, machine, finder, query, true, reader, done)::fetch);
    return done;
  }

  /** Gives a reader a new key in place of its last. */
  long list(PageReader reader, long last) {
    unlist(last);
    pageReaders.put(++lastPageKey, reader);
    return lastPageKey;
  }

  void unlist(long key) {
    pageReaders.remove(key);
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
        } else if (type == FrameType.OUTPUT_DATA) {
          remember(missed, key);
        }
      }
      case FrameType.PAGE -> {
        PageReader asking = pageReaders.get(key);
        if (asking != null) {
          asking.onReply(from, frame.read(StreamFrames.PageReply.CODEC));
        }
      }
      default -> {} // From a later version.
    }
  }

  /** The machine is closing. */
  public void abortAll(SchedulerException cause) {
    List.copyOf(readers.values()).forEach(reader -> reader.finish(cause));
    writers.values().forEach(writer -> writer.abort(cause));
    List.copyOf(pageReaders.values()).forEach(reader -> reader.fail(cause));
  }

  private void connect(
      StreamRoute route,
      ReadOffsets offsets,
      boolean announced,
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
    reader.start(!missed.remove(key) && announced);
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
    remember(finished, key);
    return true;
  }

  private static void remember(Set<Long> keys, long key) {
    keys.add(key);
    if (keys.size() > FINISHED_KEPT) {
      keys.remove(keys.iterator().next());
    }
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
  <T> void whenDone(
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
