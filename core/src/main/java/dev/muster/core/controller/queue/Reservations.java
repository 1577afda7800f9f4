package dev.muster.core.controller.queue;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.muster.api.Event;
import dev.muster.api.Reservation;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulerException.Code;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Codecs;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The reservations that have not ended. */
public final class Reservations {
  private static final int MAX_RESERVATIONS = 10_000;

  private final JobQueue queue;
  private final Machine machine;
  private final Journal journal;
  private final Map<String, Reserved> byName = new LinkedHashMap<>();
  private final ListMultimap<String, Reserved> byNode = ArrayListMultimap.create();
  private long serials;
  private Consumer<String> onEnd = name -> {};

  Reservations(JobQueue queue, Journal journal) {
    this.queue = queue;
    this.machine = queue.machine;
    this.journal = journal;
  }

  /**
   * Names who is told of each that ends or is cancelled, once {@link #endOf} has been asked for it.
   */
  public void onEnd(Consumer<String> listener) {
    onEnd = listener;
  }

  public List<Reservation> list() {
    return byName.values().stream().map(reserved -> reserved.spec).toList();
  }

  public void create(Reservation spec) {
    Reserved reserved = new Reserved(serials + 1, spec, machine.loop());
    if (byName.containsKey(spec.name())) {
      throw new SchedulerException(Code.INVALID, "there is a " + reserved + " already");
    } else if (reserved.to <= machine.now()) {
      throw new SchedulerException(Code.INVALID, reserved + " would have ended at " + spec.end());
    } else if (byName.size() == MAX_RESERVATIONS) {
      throw new SchedulerException(
          Code.LIMIT, "the cluster has the limit of " + MAX_RESERVATIONS + " reservations");
    }
    spec.nodes().forEach(name -> checkNode(reserved, queue.nodes.get(name)));
    spec.licenses().forEach(license -> checkLicense(reserved, license));
    journal.put(Fact.Kind.RESERVATION.of(reserved.serial), Codecs.RESERVATION, spec);
    add(reserved);
    queue.events.cluster(
        Event.Type.RESERVATION, reserved + " was made, from " + spec.start() + " to " + spec.end());
  }

  public void cancel(String name) {
    Reserved reserved = byName.get(name);
    if (reserved == null) {
      throw new SchedulerException(Code.NOT_FOUND, "there is no reservation " + Text.line(name));
    }
    remove(reserved, "was cancelled");
  }

  /** The moment at which a reservation ends; empty if it has. */
  public OptionalLong endOf(String name) {
    Reserved reserved = byName.get(name);
    if (reserved == null) {
      return OptionalLong.empty();
    }
    reserved.hasHadJobs = true;
    return OptionalLong.of(reserved.to);
  }

  /** Refuses to let an attempt hold its nodes and licences until a moment, if they are reserved. */
  public void checkLonger(Booking booking, long end) {
    if (end <= booking.end) {
      return;
    }
    Reserved own = booking.spec().reservation().map(byName::get).orElse(null);
    String job = "job " + booking.job() + " would run into ";
    for (Share share : booking.holder.shares()) {
      for (Reserved other : on(share.node().name())) {
        if (other != own
            && other.overlaps(booking.end, end)
            && (own == null || !own.spec.isMaintenance())) {
          throw new SchedulerException(
              Code.WRONG_STATE, job + other + ", which begins at " + other.spec.start());
        }
      }
    }
    Window longer = new Window(booking.end, end, own);
    Optional<Resource> lacking =
        queue.licenses.lacking(booking.spec().licenses(), longer, List.of());
    if (lacking.isPresent()) {
      throw new SchedulerException(
          Code.WRONG_STATE, job + "a reservation of licence " + lacking.get().name());
    }
  }

  boolean isInMaintenance(String node) {
    long now = machine.now();
    return on(node).stream().anyMatch(other -> other.spec.isMaintenance() && other.covers(now));
  }

  @Nullable Reserved find(String name) {
    return byName.get(name);
  }

  Collection<Reserved> all() {
    return byName.values();
  }

  List<Reserved> on(String node) {
    return byNode.isEmpty() ? List.of() : byNode.get(node);
  }

  void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.RESERVATION,
        Codecs.RESERVATION,
        (fact, spec) -> add(new Reserved(fact.owner(), spec, machine.loop())));
  }

  private void checkNode(Reserved wanted, Node node) {
    for (Reserved other : on(node.name())) {
      if (other.overlaps(wanted.from, wanted.to) && !wanted.spec.isMaintenance()) {
        throw new SchedulerException(Code.WRONG_STATE, node.name() + " is in " + other + " then");
      }
    }
    long from = Math.max(wanted.from, machine.now());
    for (Share share : node.shares()) {
      if (!wanted.spec.ignoresJobs() && share.isAwaited() && share.endsBy() > from) {
        String why = "job " + share.job() + " may still run on " + node.name() + " then";
        throw new SchedulerException(
            Code.WRONG_STATE, why + "; begin later, or ignore running jobs");
      }
    }
  }

  private void checkLicense(Reserved wanted, Resource license) {
    Optional<String> never = queue.licenses.whyNeverEnough(List.of(license));
    if (never.isPresent()) {
      throw new SchedulerException(Code.UNSATISFIABLE, never.get());
    }
    long from =
        wanted.spec.ignoresJobs() ? Long.MAX_VALUE - 1 : Math.max(wanted.from, machine.now());
    Window window = new Window(wanted.from, wanted.to, null);
    long left = queue.licenses.left(license.name(), window, from, List.of());
    if (left < license.count()) {
      String rest = Math.max(0, left) + " of licence " + license.name();
      throw new SchedulerException(
          Code.WRONG_STATE, "jobs and other reservations leave only " + rest + " then");
    }
  }

  private void add(Reserved reserved) {
    serials = reserved.serial;
    byName.put(reserved.spec.name(), reserved);
    reserved.spec.nodes().stream().distinct().forEach(node -> byNode.put(node, reserved));
    long begins = Math.max(reserved.from, machine.now());
    reserved.timer = machine.loop().at(begins, () -> begin(reserved));
    queue.rulesChanged();
  }

  private void begin(Reserved reserved) {
    reserved.timer = machine.loop().at(reserved.to, () -> remove(reserved, "has ended"));
    queue.rulesChanged();
  }

  private void remove(Reserved reserved, String how) {
    reserved.timer.cancel();
    byName.remove(reserved.spec.name());
    reserved.spec.nodes().forEach(node -> byNode.remove(node, reserved));
    journal.remove(Fact.Kind.RESERVATION.of(reserved.serial));
    queue.events.cluster(Event.Type.RESERVATION, reserved + " " + how);
    queue.rulesChanged();
    if (reserved.hasHadJobs) {
      onEnd.accept(reserved.spec.name());
    }
  }
}
