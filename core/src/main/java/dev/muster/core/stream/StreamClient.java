package dev.muster.core.stream;

import dev.muster.api.OutputChunk;
import dev.muster.api.TaskInput;
import dev.muster.api.spi.Address;
import dev.muster.core.loop.Machine;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.wire.WireReader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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

  /** Reads a step's output. Any thread. */
  public void read(
      StreamRoute route, Consumer<? super OutputChunk> consumer, CompletableFuture<Void> done) {
    long key = route.step().key();
    machine
        .loop()
        .postAlways(
            () -> {
              OutputReader reader =
                  new OutputReader(machine, route, consumer, done, () -> readers.remove(key));
              if (machine.loop().isClosed()) {
                reader.abort();
                return;
              }
              readers.put(key, reader);
              reader.start();
              whenEnded(route, reader::stepEnded);
            });
  }

  /** Feeds a step's input once its route is known; empty if it never started. Any thread. */
  public TaskInput write(CompletableFuture<Optional<StreamRoute>> route) {
    InputWriter writer = new InputWriter(machine);
    var unused =
        route.whenComplete(
            (found, failure) ->
                machine
                    .loop()
                    .postAlways(() -> connect(writer, failure == null ? found : Optional.empty())));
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

  /** Any thread. */
  public void close() {
    machine
        .loop()
        .post(
            () -> {
              List.copyOf(readers.values()).forEach(OutputReader::abort);
              writers.values().forEach(InputWriter::stepEnded);
              machine.loop().close();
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
    whenEnded(
        route,
        end -> {
          writers.remove(route.step().key());
          writer.stepEnded();
        });
  }

  private void whenEnded(StreamRoute route, Consumer<StreamRoute.End> action) {
    var unused = route.end().thenAccept(end -> machine.loop().post(() -> action.accept(end)));
  }
}
