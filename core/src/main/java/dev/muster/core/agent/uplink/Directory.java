package dev.muster.core.agent.uplink;

import com.google.common.collect.Iterables;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Names;
import dev.muster.core.shared.tree.Links;
import dev.muster.core.shared.tree.TreeFrames;
import dev.muster.core.shared.wire.Frame;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Turns the node indexes of a tree into addresses.
 *
 * <p>A relay talks to few nodes, so it holds no list of the cluster. It learns its parents from
 * their frames, and asks the controller for the others when it first needs them.
 */
final class Directory implements Links {
  private static final int MAX_KNOWN = 65_536;

  /** Frames beyond this many are lost while names are looked up, and the tree repeats them. */
  private static final int MAX_HELD = Names.MAX_ASKED;

  private final Machine machine;
  private final Map<Integer, Address> addresses = new HashMap<>();
  private final Map<Address, Integer> indexes = new HashMap<>();
  private final Deque<Held> held = new ArrayDeque<>();
  private final Set<Integer> toAsk = new TreeSet<>();
  private int version;

  @SuppressWarnings("ArrayRecordComponent") // Frames are never modified.
  private record Held(int node, byte[] frame) {}

  Directory(Machine machine) {
    this.machine = machine;
  }

  @Override
  public void send(int node, byte[] frame) {
    Address address = node == CONTROLLER ? Address.CONTROLLER : addresses.get(node);
    if (address != null) {
      machine.send(address, Frame.of(frame));
      return;
    }
    if (held.size() == MAX_HELD) {
      held.removeFirst();
    }
    held.addLast(new Held(node, frame));
    if (toAsk.isEmpty()) {
      machine.loop().defer(this::ask);
    }
    toAsk.add(node);
  }

  /** Learns what it can from a tree frame. Returns the sender's index. */
  int heard(Address from, byte[] frame) {
    int sender = from.role() == Address.Role.CONTROLLER ? CONTROLLER : TreeFrames.senderOf(frame);
    if (isCurrent(TreeFrames.directoryVersionOf(frame)) && from.role() == Address.Role.NODE) {
      learn(sender, from);
    }
    return sender;
  }

  void onNames(Names names) {
    if (isCurrent(names.version())) {
      names.entries().forEach(entry -> learn(entry.index(), Address.node(entry.name())));
      for (var frames = held.iterator(); frames.hasNext(); ) {
        Held next = frames.next();
        Address address = addresses.get(next.node);
        if (address != null) {
          frames.remove();
          machine.send(address, Frame.of(next.frame));
        }
      }
    }
  }

  Optional<Integer> indexOf(Address peer) {
    return Optional.ofNullable(
        peer.equals(Address.CONTROLLER) ? Integer.valueOf(CONTROLLER) : indexes.get(peer));
  }

  private boolean isCurrent(int seen) {
    if (seen > version) {
      version = seen;
      forgetAll();
    }
    return seen == version && seen != 0;
  }

  private void learn(int index, Address address) {
    if (addresses.size() >= MAX_KNOWN) {
      forgetAll();
    }
    addresses.put(index, address);
    indexes.put(address, index);
  }

  private void forgetAll() {
    addresses.clear();
    indexes.clear();
  }

  private void ask() {
    Iterables.partition(toAsk, Names.MAX_ASKED)
        .forEach(part -> machine.send(Address.CONTROLLER, Names.ask(part)));
    toAsk.clear();
  }
}
