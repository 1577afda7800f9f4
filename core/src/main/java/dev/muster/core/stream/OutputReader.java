package dev.muster.core.stream;

import dev.muster.api.HostList;
import dev.muster.api.OutputChunk;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Repeater;
import dev.muster.core.loop.Silence;
import dev.muster.core.loop.Text;
import dev.muster.core.loop.Timer;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.wire.WireReader;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gathers one step's output from all its nodes, and hands it to one consumer. */
final class OutputReader {
  private final Machine machine;
  private final StreamRoute route;
  private final Consumer<? super OutputChunk> consumer;
  private final CompletableFuture<Void> done;
  private final Runnable forget;
  private final Map<Address, Source> open = new LinkedHashMap<>();
  private final Repeater attacher;
  private List<Delivery> ready = new ArrayList<>();
  private Timer silence = Timer.NONE;
  private StreamRoute.@Nullable End end;
  private final List<String> unreachable = new ArrayList<>();
  private long bytesReceived;
  private boolean consuming;
  private boolean finished;

  private record Delivery(Source source, Chunk chunk) {}

  OutputReader(
      Machine machine,
      StreamRoute route,
      Consumer<? super OutputChunk> consumer,
      CompletableFuture<Void> done,
      Runnable forget) {
    this.machine = machine;
    this.route = route;
    this.consumer = consumer;
    this.done = done;
    this.forget = forget;
    this.attacher = new Repeater(machine, this::attach);
  }

  void start() {
    route
        .nodes()
        .forEach(node -> open.put(node, new Source(new Peer(machine, node, route.step().key()))));
    attach();
  }

  void stepEnded(StreamRoute.End how) {
    if (finished) {
      return;
    }
    end = how;
    giveUpOn(how.lostNodes());
    if (!finished) {
      attacher.stop();
      attach();
      awaitAnswers();
    }
  }

  void onFrame(Address from, int type, WireReader in) {
    Source source = open.get(from);
    if (source == null) {
      if (type == FrameType.STREAM_DATA) {
        new Peer(machine, from, route.step().key()).gone(false);
      }
      return;
    }
    source.attached = true;
    source.heard = true;
    if (type == FrameType.STREAM_DATA) {
      source.receiver.onData(in);
    } else if (type == FrameType.STREAM_GONE) {
      open.remove(from);
    }
    advance();
  }

  void abort(Throwable cause) {
    finish(cause);
  }

  /** Once the step has ended every node is asked again, in case it has dropped the stream. */
  private void attach() {
    attacher.start();
    boolean asked = false;
    for (Source source : open.values()) {
      if (!source.attached || end != null) {
        source.peer.attach(false, route.step());
        asked = true;
      }
    }
    if (!asked) {
      attacher.stop();
    }
  }

  private void awaitAnswers() {
    open.values().forEach(source -> source.heard = false);
    silence =
        Silence.after(
            machine.loop(),
            machine.config().nodeTimeout(),
            () -> {
              giveUpOn(
                  open.values().stream().filter(s -> !s.heard).map(s -> s.peer.address()).toList());
              if (!finished) {
                awaitAnswers();
              }
            });
  }

  private void giveUpOn(Collection<Address> nodes) {
    for (Address node : nodes) {
      if (open.remove(node) != null) {
        unreachable.add(node.name());
      }
    }
    advance();
  }

  private void advance() {
    if (consuming || finished) {
      return;
    }
    if (!ready.isEmpty()) {
      List<Delivery> batch = ready;
      ready = new ArrayList<>();
      consuming = true;
      machine.callback(() -> consume(batch));
    } else if (end != null && (open.isEmpty() || hasEverything(end))) {
      finish(loss(end));
    }
  }

  private boolean hasEverything(StreamRoute.End how) {
    return how.lostNodes().isEmpty() && bytesReceived >= how.bytes();
  }

  private void consume(List<Delivery> batch) {
    try {
      batch.forEach(delivery -> consumer.accept(delivery.chunk));
    } catch (Throwable failure) { // Whatever the host throws must reach its future.
      machine.loop().post(() -> finish(failure));
      return;
    }
    machine
        .loop()
        .post(
            () -> {
              batch.forEach(delivery -> delivery.source.receiver.consumed(delivery.chunk));
              consuming = false;
              advance();
            });
  }

  private @Nullable SchedulerException loss(StreamRoute.End how) {
    if (hasEverything(how) || (unreachable.isEmpty() && bytesReceived >= how.bytes())) {
      return null;
    }
    String why =
        unreachable.isEmpty()
            ? Text.count(how.bytes() - bytesReceived, "byte") + " are no longer kept by its nodes"
            : "contact with " + HostList.of(unreachable) + " was lost";
    return new SchedulerException(
        SchedulerException.Code.OUTPUT_LOST,
        "the output of step " + route.id() + " is incomplete: " + why);
  }

  private void finish(@Nullable Throwable failure) {
    if (finished) {
      return;
    }
    finished = true;
    attacher.stop();
    silence.cancel();
    forget.run();
    if (failure == null) {
      machine.complete(done);
    } else {
      open.values().forEach(source -> source.peer.gone(false));
      machine.fail(done, failure);
    }
  }

  private final class Source {
    final Peer peer;
    final Receiver receiver;
    boolean attached;
    boolean heard;

    Source(Peer peer) {
      this.peer = peer;
      this.receiver = new Receiver(peer, this::take);
    }

    private void take(Chunk chunk) {
      if (chunk.isEnd()) {
        open.remove(peer.address());
      } else {
        bytesReceived += chunk.bytes().length;
        ready.add(new Delivery(this, chunk));
      }
    }
  }
}
