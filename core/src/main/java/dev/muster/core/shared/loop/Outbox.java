package dev.muster.core.shared.loop;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.wire.Frame;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Collects what a machine sends in one turn, and then gives each peer one packet on each lane. */
final class Outbox {
  private static final Logger LOG = LoggerFactory.getLogger(Outbox.class);

  /** Large chunks of a stream gain nothing from sharing a packet, and would be copied for it. */
  private static final int BULK_BATCH_BYTES = 64 << 10;

  private final Transport transport;
  private List<Batch> batches = new ArrayList<>(0);
  private Map<Route, Batch> open = new HashMap<>(0);
  private Consumer<Address> onRefusal = peer -> {};

  private record Route(Address peer, Packet.Lane lane) {
    // A record's own methods go through method handles, which are slow under the quick compiler.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Route route && lane == route.lane && peer.equals(route.peer);
    }

    @Override
    public int hashCode() {
      return peer.hashCode();
    }
  }

  private static final class Batch {
    final Route route;
    final List<Frame> frames = new ArrayList<>(2);
    long size;

    Batch(Route route) {
      this.route = route;
    }
  }

  Outbox(Transport transport) {
    this.transport = transport;
  }

  void onRefusal(Consumer<Address> action) {
    onRefusal = action;
  }

  void add(Address peer, Packet.Lane lane, Frame frame) {
    // Most frames go the same way as the one before.
    Batch batch = batches.isEmpty() ? null : batches.get(batches.size() - 1);
    if (batch == null || batch.route.lane != lane || !batch.route.peer.equals(peer)) {
      batch = open.get(new Route(peer, lane));
    }
    int room = lane == Packet.Lane.BULK ? BULK_BATCH_BYTES : Frame.BATCH_BYTES;
    if (batch == null || batch.size + frame.size() > room) {
      batch = new Batch(new Route(peer, lane));
      open.put(batch.route, batch);
      batches.add(batch);
    }
    batch.frames.add(frame);
    batch.size += frame.size();
  }

  boolean isEmpty() {
    return batches.isEmpty();
  }

  void flush() {
    if (!isEmpty()) {
      List<Batch> due = batches;
      discard();
      due.forEach(this::send);
    }
  }

  /** Forgets what has not been sent. */
  void discard() {
    // Clearing a map costs as much as it has ever held, which may be an entry for every node.
    open = new HashMap<>(4);
    batches = new ArrayList<>(2);
  }

  private void send(Batch batch) {
    Address peer = batch.route.peer;
    Frame content = Frame.batch(batch.frames);
    boolean taken = false;
    try {
      taken = transport.send(Packet.ofContent(peer, batch.route.lane, content));
    } catch (Throwable e) {
      LOG.warn("The transport could not send to {}: {}", peer, e.toString());
    }
    Throwable fault = content.fault();
    if (fault != null) {
      throw Broken.of(Subject.NONE, fault);
    }
    if (!taken) {
      onRefusal.accept(peer);
    }
  }
}
