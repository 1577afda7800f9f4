package dev.muster.core.controller.node;

import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.spi.Address;
import dev.muster.core.controller.history.History;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Change;
import dev.muster.spi.features.FeatureRules;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the controller knows of one node. Only this package changes it. */
public final class Node {
  /** What it would take for a job to start on a node, cheapest first. */
  public enum Readiness {
    READY,
    /** It is coming up with the right features, or only has to be switched on. */
    COMING_UP,
    NEEDS_CHANGE,
    NOT_NOW
  }

  enum PowerWish {
    NONE,
    UP,
    DOWN
  }

  final int index;
  final long arrival;
  NodeSpec spec;
  final Address address;
  final Map<Long, Share> shares = new LinkedHashMap<>();
  final Holds holds = new Holds();
  final Session session = new Session();
  final RebootInFlight inFlight = new RebootInFlight();
  final History history;
  final Journal journal;
  private final Durable facts;
  private @Nullable HostList alone;
  FeatureSet features;
  NodePhase phase = NodePhase.UNKNOWN;
  long phaseSince;

  /** Belongs to the phase, and dies with it. */
  Timer phaseTimer = Timer.NONE;

  @Nullable Outage outage;
  @Nullable Retirement retirement;
  @Nullable RebootRequest reboot;
  @Nullable Change change;

  /** Whether a new boot id would be no surprise. */
  boolean bootExpected;

  /** Whether it was told to switch off, and has not been seen to come up since. */
  boolean off;

  /** Until then the last call to suspend it may still cut its power, on whichever boot. */
  long suspendEnds;

  PowerWish powerWish = PowerWish.NONE;
  long powerWishSince;
  boolean responding = true;
  long lastHeard;
  int allocatedCpus;
  long allocatedMemoryMb;

  Node(
      int index,
      long arrival,
      NodeSpec spec,
      FeatureRules rules,
      Machine machine,
      Journal journal) {
    this.journal = journal;
    this.history = new History(journal, -arrival);
    this.facts = to -> NodeFacts.save(this, machine, to);
    this.index = index;
    this.arrival = arrival;
    this.spec = spec;
    this.address = Address.node(spec.name());
    this.features = new FeatureSet(spec, rules);
    this.phaseSince = machine.now();
  }

  /** Its place in bit sets and trees. A later node may get the same one. */
  public int index() {
    return index;
  }

  public String name() {
    return spec.name();
  }

  /** A list of just this node, which its one-node jobs share. */
  public HostList alone() {
    alone = alone != null ? alone : HostList.of(List.of(name()));
    return alone;
  }

  public NodeSpec spec() {
    return spec;
  }

  public Address address() {
    return address;
  }

  public Collection<Share> shares() {
    return shares.values();
  }

  public Collection<? extends NodeHold> holds() {
    return holds.all();
  }

  public int freeCpus() {
    return spec.cpus() - allocatedCpus;
  }

  public long allocatedMemoryMb() {
    return allocatedMemoryMb;
  }

  /** The features that a job can get here, by a change if it may cause one. */
  public Set<String> featuresWithin(boolean mayChange) {
    return mayChange ? features.attainable(canReboot()) : features.active();
  }

  /** For a node in service, and changeable features that are within the job's reach. */
  public Readiness readinessFor(Set<String> wanted, boolean mayChange) {
    boolean active = features.active().containsAll(wanted);
    if (phase == NodePhase.UP) {
      return active
          ? Readiness.READY
          : shares.isEmpty() ? Readiness.NEEDS_CHANGE : Readiness.NOT_NOW;
    }
    if (!wanted.isEmpty() && !mayChange) {
      return Readiness.NOT_NOW; // What it has after a boot is not known yet.
    }
    if (features.isPlannedFor(wanted)) {
      return Readiness.COMING_UP;
    }
    if (shares.isEmpty() && (phase == NodePhase.POWERED_DOWN || phase == NodePhase.POWERING_UP)) {
      return active ? Readiness.COMING_UP : Readiness.NEEDS_CHANGE;
    }
    return Readiness.NOT_NOW;
  }

  /** Whether it is neither up nor at rest with its power off. */
  public boolean isInTransition() {
    return phase != NodePhase.UP && phase != NodePhase.POWERED_DOWN;
  }

  /**
   * Whether new jobs may count on it: it is up, or is off or busy for no longer than a deadline.
   */
  boolean isInService() {
    boolean present =
        phase != NodePhase.UNKNOWN && phase != NodePhase.DOWN && phase != NodePhase.RETIRED;
    return present
        && responding
        && holds.isEmpty()
        && powerWish != PowerWish.DOWN
        && (phase != NodePhase.UP || session.isSettled());
  }

  /** Whether its agent should be beating, so that silence is a fault. */
  boolean owesHeartbeats() {
    return switch (phase) {
      case UNKNOWN, STARTING, UP, CHANGING -> true;
      case POWERING_DOWN -> !off;
      case REBOOTING, POWERED_DOWN, POWERING_UP, DOWN, RETIRED, UNRECOGNIZED -> false;
    };
  }

  /** The shares whose jobs wait for it to come up. */
  List<Share> waitingShares() {
    return features.hasPlan()
        ? shares.values().stream().filter(share -> share.waiting).toList()
        : List.of();
  }

  public boolean canReboot() {
    return session.condition.canReboot();
  }

  /**
   * Whether a new agent with this boot id shows that the machine has booted. Where an id is
   * lacking, a new agent is all that there is to see of a boot, and counts only if one was asked
   * for.
   */
  boolean isNewBoot(String bootId) {
    String last = session.bootId;
    if (last != null && (last.isEmpty() || bootId.isEmpty())) {
      return bootExpected || off;
    }
    return !bootId.equals(last);
  }

  boolean isDownByAdministrator() {
    return outage != null && outage.cause() == Outage.Cause.ADMINISTRATOR;
  }

  boolean hasJobs() {
    return shares.values().stream().anyMatch(Share::isAwaited);
  }

  /** Has the node stored with the next commit. */
  public void changed() {
    journal.touch(facts);
  }

  void add(Share share) {
    shares.put(share.attempt, share);
    allocatedCpus += share.cpus;
    allocatedMemoryMb += share.memoryMb;
  }

  void cancelPhaseTimer() {
    phaseTimer.cancel();
    phaseTimer = Timer.NONE;
  }

  public NodeState state() {
    if (phase == NodePhase.DOWN || phase == NodePhase.RETIRED) {
      return NodeState.DOWN;
    }
    if (phase == NodePhase.UNKNOWN || (phase == NodePhase.STARTING && shares.isEmpty())) {
      return NodeState.UNKNOWN;
    }
    return allocatedCpus == 0
        ? NodeState.IDLE
        : freeCpus() > 0 ? NodeState.MIXED : NodeState.ALLOCATED;
  }
}
