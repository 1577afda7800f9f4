package dev.muster.core.controller.node;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Iterables;
import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.spi.Address;
import dev.muster.core.controller.history.History;
import dev.muster.core.controller.node.NextAction.Demands;
import dev.muster.core.controller.node.NodeStatus.PoweredDown;
import dev.muster.core.controller.node.NodeStatus.PoweringUp;
import dev.muster.core.controller.node.NodeStatus.Retired;
import dev.muster.core.controller.node.NodeStatus.Up;
import dev.muster.core.controller.node.NodeTransitions.Inputs;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.protocol.Capabilities;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.state.StateMachine;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.view.EvidenceRecord;
import dev.muster.core.shared.wire.Frame;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * One node: the machine for its {@link NodeTransitions lifecycle}, with its identity, its shares
 * and links to its other parts. Only this package changes it.
 */
public final class Node extends StateMachine<NodeStatus, NodeEffects> {
  /** What it would take for a job to start on a node, cheapest first. */
  public enum Readiness {
    READY,
    /** It is coming up with the right features, or only has to be switched on. */
    COMING_UP,
    NEEDS_CHANGE,
    NOT_NOW
  }

  final int index;
  final long arrival;
  final Address address;
  final NodeLifecycle lifecycle;
  final Journal journal;
  final History history;
  final RebootMachine reboot;
  final Holds holds = new Holds(this);
  final Claims claims = new Claims(this);
  final Session session = new Session(this);
  final Shares shares = new Shares();

  /** By attempt. Few nodes ever have any, so the others share an empty map. */
  Map<Long, Staging> staged = Collections.emptyMap();

  NodeSpec spec;
  FeatureSet features;
  Capabilities capabilities = Capabilities.UNKNOWN;
  Optional<Set<String>> functions = Optional.empty();
  @Nullable Retirement retirement;

  /** The call of the power plugin that the present state waits for. Any other call is void. */
  PowerCalls.@Nullable Pending powerCall;

  /** The acknowledgement of its notices that goes with the next frame, or null. */
  NoticeFrame.@Nullable Ack owedAck;

  // These two belong to ContactOrder.
  @Nullable Node heardBefore;
  @Nullable Node heardAfter;

  boolean responding = true;
  long lastHeard;
  int allocatedCpus;
  long allocatedMemoryMb;
  private PowerTarget powerTarget = PowerTarget.NONE;
  private @Nullable HostList alone;
  private @Nullable NodeSet asSet;

  Node(
      NodeLifecycle lifecycle,
      Journal journal,
      int index,
      long arrival,
      NodeSpec spec,
      NodeStatus status,
      RebootStatus rebootStatus) {
    super(status);
    this.lifecycle = lifecycle;
    this.journal = journal;
    this.history = new History(journal, -arrival);
    this.reboot = new RebootMachine(this, rebootStatus);
    this.index = index;
    this.arrival = arrival;
    this.spec = spec;
    this.address = Address.node(spec.name());
    this.features = new FeatureSet(spec, lifecycle.table.rules());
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

  /** The same as a set. */
  public NodeSet asSet() {
    asSet = asSet != null ? asSet : NodeSet.of(new int[] {index});
    return asSet;
  }

  public NodeSpec spec() {
    return spec;
  }

  public Address address() {
    return address;
  }

  public Collection<Share> shares() {
    return shares;
  }

  public Collection<Staging> staged() {
    return staged.values();
  }

  void addStaged(Staging staging) {
    if (!(staged instanceof LinkedHashMap)) {
      staged = new LinkedHashMap<>();
    }
    staged.put(staging.attempt(), staging);
  }

  /** Whether it is up and in service, and nothing waits for it to become idle. */
  public boolean takesStagedJobs() {
    return state() instanceof Up
        && isInService()
        && reboot.state().request() == null
        && !features.hasPlan();
  }

  void recallStagedIfDue() {
    if (!staged.isEmpty() && !takesStagedJobs()) {
      List.copyOf(staged.values()).forEach(Staging::recall);
    }
  }

  /** See {@link Staging#lose}. */
  void loseStaged(String fault, boolean forget) {
    List.copyOf(staged.values()).forEach(staging -> staging.lose(fault, forget));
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

  /** The node must be in service, and the changeable features within the job's reach. */
  public Readiness readinessFor(Set<String> wanted, boolean mayChange) {
    NodePhase phase = phase();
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
    return !(state() instanceof Up || state() instanceof PoweredDown);
  }

  /**
   * Whether new jobs may count on it: it is up, or is off or busy for no longer than a deadline.
   */
  boolean isInService() {
    NodePhase phase = phase();
    boolean present =
        phase != NodePhase.UNKNOWN && phase != NodePhase.DOWN && phase != NodePhase.RETIRED;
    return present
        && responding
        && holds.isEmpty()
        && powerTarget.direction() != PowerTarget.Direction.DOWN
        && (phase != NodePhase.UP || session.isSettled());
  }

  /** Whether it is worth asking for a job's output. */
  public boolean mayAnswer() {
    return responding || nodeState() != NodeState.DOWN;
  }

  public boolean canReboot() {
    return session.condition.canReboot();
  }

  /** Its phase and load, as the API sums them up. */
  public NodeState nodeState() {
    NodePhase phase = phase();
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

  NodePhase phase() {
    return state().phase();
  }

  /** The change that its pulses carry, or null. */
  @Nullable Change change() {
    Change powerOff = state().powerOff();
    return powerOff != null ? powerOff : reboot.state().inPulse();
  }

  boolean hasAttempt(long attempt) {
    return shares.has(attempt) || session.strays.contains(attempt);
  }

  boolean hasJobs() {
    return Iterables.any(shares, Share::isAwaited)
        || Iterables.any(staged.values(), Staging::isAwaited);
  }

  /** The shares whose jobs wait for it to come up. */
  List<Share> waitingShares() {
    return features.hasPlan() ? shares.stream().filter(share -> share.waiting).toList() : List.of();
  }

  /** The shares that its agent may have been told of. */
  List<Share> startedShares() {
    return shares.stream().filter(share -> !share.waiting).toList();
  }

  Set<String> wantedFeatures() {
    Set<String> wanted = new LinkedHashSet<>();
    waitingShares().forEach(share -> wanted.addAll(share.features));
    return wanted;
  }

  void add(Share share) {
    shares.put(share);
    allocatedCpus += share.cpus;
    allocatedMemoryMb += share.memoryMb;
  }

  boolean remove(Share share) {
    boolean held = shares.drop(share.attempt);
    allocatedCpus -= held ? share.cpus : 0;
    allocatedMemoryMb -= held ? share.memoryMb : 0;
    return held;
  }

  PowerTarget powerTarget() {
    return powerTarget;
  }

  void powerTarget(PowerTarget target) {
    powerTarget = target;
    store();
    lifecycle.table.refresh(this);
  }

  void respecify(NodeSpec next) {
    spec = next;
    features = features.withSpec(next);
    store();
  }

  void restore(PowerTarget target, Retirement.@Nullable Grace grace) {
    powerTarget = target;
    retirement = grace == null ? null : new Retirement(this, grace);
  }

  /** Raises an event. Its inputs are read when its turn comes. */
  void raise(BiFunction<NodeStatus, Inputs, Transition<NodeStatus, NodeEffects>> event) {
    on(state -> event.apply(state, inputs()));
  }

  /** Does whatever its jobs and pending requests call for next. */
  public void advance() {
    recallStagedIfDue();
    on(state -> NodeTransitions.advance(state, Demands.of(this), inputs()));
  }

  void send(Frame frame) {
    machine().send(address, frame);
  }

  void note(String message) {
    record(Event.Type.NODE_NOTE, null, message);
  }

  /** {@code about} is the phase that was entered, or the cause of the hold that is meant. */
  void record(Event.Type type, @Nullable Enum<?> about, String message) {
    Event event = lifecycle.events.node(type, name(), about, message);
    if (!(state() instanceof Retired)) {
      history.add(event);
    }
  }

  /** Keeps evidence in the node's history, and in that of the share's job if it is still there. */
  void keepEvidence(@Nullable Share share, String summary, String text) {
    List<History> histories =
        share == null || share.tenant == null
            ? List.of(history)
            : List.of(history, share.tenant.history());
    Optional<JobId> job = Optional.ofNullable(share).map(Share::job);
    String full = History.withRecentEvents(text, histories);
    var evidence = new EvidenceRecord(machine().loop().wall(), name(), job, summary, full, false);
    if (!(state() instanceof Retired)) {
      histories.forEach(each -> each.add(evidence));
    }
  }

  /** Called by the mutators of what is stored beside its state. Transitions store by themselves. */
  void store() {
    journal.touch(this);
  }

  @Override
  public void save(Journal to) {
    lifecycle.facts.save(this, to);
  }

  @Override
  protected Machine machine() {
    return lifecycle.machine;
  }

  @Override
  protected Subject subject() {
    return Subject.ofNode(name());
  }

  @Override
  protected Journal journal() {
    return journal;
  }

  @Override
  protected NodeEffects effects() {
    return new NodeEffects(this);
  }

  /** Idle time, which changes with every job, is counted afresh after a restart. */
  @Override
  protected boolean isStored(NodeStatus before, NodeStatus after) {
    return before == after || !(before instanceof Up && after instanceof Up);
  }

  @Override
  protected boolean awaitsPeer(NodeStatus state) {
    return state instanceof PoweringUp;
  }

  @Override
  protected Transition<NodeStatus, NodeEffects> onDeadline(NodeStatus state) {
    Duration suspendTime = lifecycle.power.suspendTime(this);
    return NodeTransitions.deadline(state, suspendTime, session.knocking, inputs());
  }

  @Override
  protected void entered(NodeStatus before, NodeStatus after) {
    if (after.getClass() != before.getClass()) {
      powerCall = null;
    }
    NodePhase from = before.phase();
    NodePhase to = after.phase();
    if (from != to) {
      checkState(from.successors().contains(to), "%s cannot go from %s to %s", name(), from, to);
      lifecycle.events.census().stays(from).add(after.since() - before.since());
      session.knocking = false;
    }
  }

  private Inputs inputs() {
    return new Inputs(machine().now(), machine().config(), lifecycle.lastToken + 1, reboot.state());
  }
}
