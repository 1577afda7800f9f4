package dev.muster.core.agent.uplink;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Address;
import dev.muster.core.shared.journal.Notebook;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Names;
import dev.muster.core.shared.protocol.Trees;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Recipient;
import dev.muster.core.shared.tree.Relay;
import dev.muster.core.shared.tree.Tally;
import dev.muster.core.shared.tree.TreeFrames;
import dev.muster.core.shared.tree.TreeSettings;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The agent's place in the trees. Results are kept across a new registration until confirmed. */
public final class TreeLink {
  /** Frames beyond this many are lost while the link is held, and the tree repeats them. */
  private static final int MAX_HELD = 1024;

  private final Machine machine;
  private final Notebook notebook;
  private final Recipient recipient;
  private final Map<Long, Result> unconfirmed = new LinkedHashMap<>();
  private Directory directory;
  private @Nullable Relay relay;
  private final Queue<Held> held = new ArrayDeque<>(0);

  private record Held(Address from, Runnable delivery) {}

  private record Result(Position position, Tally tally, Runnable confirmed) {}

  public TreeLink(Machine machine, Notebook notebook, Recipient recipient) {
    this.notebook = notebook;
    this.machine = machine;
    this.recipient = recipient;
    this.directory = new Directory(machine);
  }

  public void registered(int index, long epoch) {
    close();
    directory = new Directory(machine);
    relay = new Relay(index, epoch, this::send, machine.loop(), settings(), recipient);
    new LinkedHashMap<>(unconfirmed)
        .forEach(
            (key, old) ->
                report(key, Position.direct(old.position.rank()), old.tally, old.confirmed));
  }

  public void reconfigured() {
    requireNonNull(relay).settings(settings());
  }

  public void onFrame(Address from, byte[] frame) {
    if (relay != null) {
      relay.onFrame(directory.heard(from, frame), frame);
    }
  }

  /** Keeps a frame until {@link #resume}. */
  public void hold(Address from, byte[] frame) {
    if (relay != null && held.size() < MAX_HELD) {
      held.add(new Held(from, () -> onFrame(from, frame)));
    }
  }

  public void dropHeld(Set<Address> senders) {
    held.removeIf(frame -> senders.contains(frame.from()));
  }

  public void resume() {
    for (Held next; (next = held.poll()) != null; ) {
      next.delivery().run();
    }
  }

  /** Sends nothing more. */
  public void close() {
    if (relay != null) {
      relay.close();
      relay = null;
    }
  }

  public void onNames(Names names) {
    directory.onNames(names);
  }

  public void reachable(Address peer) {
    if (relay != null) {
      directory.indexOf(peer).ifPresent(relay::reachable);
    }
  }

  public void report(long key, Position position, Tally tally, Runnable confirmed) {
    unconfirmed.put(key, new Result(position, tally, confirmed));
    if (relay == null) {
      return;
    }
    relay.report(
        key,
        position,
        tally,
        () -> {
          unconfirmed.remove(key);
          confirmed.run();
        });
  }

  public void hurry(long key) {
    if (relay != null) {
      relay.hurry(key);
    }
  }

  /** An order that is confirmed never comes again, so it is stored first. */
  private void send(int node, byte[] frame) {
    Directory names = directory;
    if (!TreeFrames.isReceipt(frame)) {
      names.send(node, frame);
    } else if (!notebook.isFailing()) {
      notebook.whenStored(() -> names.send(node, frame));
    }
  }

  /** Each order carries its own width, so an agent need not know whether trees are on. */
  private TreeSettings settings() {
    return Trees.settings(machine.config(), true);
  }
}
