package dev.muster.core.shared.stream;

import static dev.muster.api.SchedulerException.Code.OUTPUT_LOST;

import dev.muster.api.HostList;
import dev.muster.api.OutputChunk;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Repeater;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.stream.StreamFrames.Data;
import dev.muster.core.shared.wire.Frame;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gathers one step's output from all its nodes, and hands it to one consumer. */
final class OutputReader {
  private final Machine machine;
  private final long instance = ThreadLocalRandom.current().nextLong();
  private final StreamRoute route;
  private final ReadOffsets offsets;
  private final Consumer<? super OutputChunk> consumer;
  private final CompletableFuture<Void> done;
  private final Owner owner;
  private final Map<Address, Source> open = new LinkedHashMap<>();
  private final List<String> unreachable = new ArrayList<>();
  private final Repeater attacher;
  private List<Receiver.Arrival> ready = new ArrayList<>();
  private Timer silence = Timer.NONE;
  private StreamRoute.@Nullable End end;

  /** All that was written on the nodes whose streams have ended here, whoever consumed it. */
  private long delivered;

  private boolean consuming;
  private boolean finished;

  interface Owner {
    /** Forgets the reader, and says whether the nodes may drop what it has not read. */
    boolean finished(@Nullable Throwable failure);
  }

  OutputReader(
      Machine machine,
      StreamRoute route,
      ReadOffsets offsets,
      Consumer<? super OutputChunk> consumer,
      CompletableFuture<Void> done,
      Owner owner) {
    this.machine = machine;
    this.route = route;
    this.offsets = offsets;
    this.consumer = consumer;
    this.done = done;
    this.owner = owner;
    this.attacher = new Repeater(machine, this::attach);
  }

  /** Nodes that send unasked are attached to only later, in case one of them has not been told. */
  void start(boolean nodesSendUnasked) {
    for (Address node : route.nodes()) {
      open.put(node, new Source(new Peer(machine, node, route.step().key(), Flow.OUTPUT)));
    }
    if (nodesSendUnasked) {
      attacher.start();
    } else {
      attach();
    }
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

  void onFrame(Address from, Frame frame) {
    int type = frame.type();
    Source source = open.get(from);
    if (source == null) {
      if (type == FrameType.OUTPUT_DATA) {
        new Peer(machine, from, route.step().key(), Flow.OUTPUT).unwanted();
      }
      return;
    }
    source.heard = true;
    if (type == FrameType.OUTPUT_DATA) {
      source.onData(frame.read(Data.CODEC));
    } else if (type == FrameType.OUTPUT_GONE) {
      open.remove(from);
    }
    advance();
  }

  /** Nodes are asked for as long as they have more, since one that restarts forgets its reader. */
  private void attach() {
    open.values().forEach(source -> source.peer.attach(route.step(), instance));
    if (open.isEmpty()) {
      attacher.stop();
    } else {
      attacher.start();
    }
  }

  private void awaitAnswers() {
    open.values().forEach(source -> source.heard = false);
    silence = Silence.after(machine.loop(), machine.config().nodeTimeout(), this::giveUpOnSilent);
  }

  private void giveUpOnSilent() {
    giveUpOn(open.values().stream().filter(s -> !s.heard).map(s -> s.peer.address()).toList());
    if (!finished) {
      awaitAnswers();
    }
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
      List<Receiver.Arrival> batch = ready;
      List<Chunk> unread = new ArrayList<>(batch.size());
      batch.forEach(arrival -> offsets.unread(arrival.chunk()).ifPresent(unread::add));
      ready = new ArrayList<>();
      consuming = true;
      if (unread.isEmpty()) {
        consumed(batch);
      } else {
        machine.callback(() -> consume(unread, batch));
      }
    } else if (end != null && (open.isEmpty() || nothingCanFollow(end))) {
      finish(end.failure().isPresent() ? end.failure().get() : loss(end));
    }
  }

  private boolean nothingCanFollow(StreamRoute.End how) {
    return how.lostNodes().isEmpty()
        && offsets.hasReached(how.bytes())
        && offsets.missingOf(how.bytes()) == 0;
  }

  private void consume(List<Chunk> unread, List<Receiver.Arrival> batch) {
    try {
      unread.forEach(consumer);
    } catch (Throwable failure) { // Whatever the host throws must reach its future.
      machine.loop().post(() -> finish(failure));
      return;
    }
    machine.loop().post(() -> consumed(batch));
  }

  private void consumed(List<Receiver.Arrival> batch) {
    for (Receiver.Arrival arrival : batch) {
      arrival.consumed();
      if (arrival.chunk().isEnd() && open.remove(arrival.from()) != null) {
        delivered += arrival.chunk().offset();
      }
    }
    consuming = false;
    advance();
  }

  private @Nullable SchedulerException loss(StreamRoute.End how) {
    long missing = offsets.missingOf(how.bytes());
    boolean cutOff = !unreachable.isEmpty() && !nothingCanFollow(how);
    boolean readEarlier = delivered >= how.bytes();
    if (!cutOff && (missing == 0 || (readEarlier && offsets.takesOver))) {
      return null;
    }
    String why =
        cutOff
            ? "contact with " + HostList.of(unreachable) + " was lost"
            : Text.count(missing, "byte")
                + " went to an earlier reader"
                + (readEarlier ? "" : ", or are no longer kept by its nodes");
    return new SchedulerException(
        OUTPUT_LOST, "the output of step " + route.id() + " is incomplete: " + why);
  }

  void finish(@Nullable Throwable failure) {
    if (finished) {
      return;
    }
    finished = true;
    attacher.stop();
    silence.cancel();
    boolean silent = end != null && end.bytes() == 0 && end.lostNodes().isEmpty();
    if (owner.finished(failure) && !silent) {
      open.values().forEach(source -> source.peer.unwanted());
    }
    if (failure == null) {
      machine.complete(done);
    } else {
      machine.fail(done, failure);
    }
  }

  private final class Source {
    final Peer peer;
    @Nullable Receiver receiver;
    boolean heard;

    Source(Peer peer) {
      this.peer = peer;
    }

    /** A late frame of an agent that has died only brings repeats, which the offsets drop. */
    void onData(Data data) {
      if (receiver == null || receiver.link != data.link()) {
        receiver = new Receiver(peer, data.link(), arrival -> ready.add(arrival));
      }
      receiver.onData(data);
    }
  }
}
