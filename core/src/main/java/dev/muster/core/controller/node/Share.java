package dev.muster.core.controller.node;

import dev.muster.api.JobId;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.protocol.Capabilities;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Need;
import dev.muster.core.shared.protocol.Order;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The part of a node that one attempt holds.
 *
 * <p>It can outlive its job. When a node fails or has unkillable processes the job moves on, but
 * the share stays reserved until the node shows that nothing of it is left.
 */
public final class Share implements Durable {
  final long attempt;
  final JobId job;
  final Node node;
  final int cpus;
  final int memoryMb;
  final Holding holding;
  private final int rank;

  /** The changeable features that the job needs. */
  final Set<String> features;

  /** Whether the node has yet to come up for it. */
  boolean waiting;

  @Nullable Tenant tenant;
  Order.@Nullable Terminate ending;

  /** Set on a stored share until its attempt has claimed it again. */
  boolean awaitedBeforeRestart;

  /** The node's earlier ones, if its agent has replaced its plugins since the attempt began. */
  @Nullable Capabilities keptCapabilities;

  /** When the controller first left its result on the node, or else the largest long. */
  long resultHeldSince = Long.MAX_VALUE;

  /** Whether its attempt has ended in a way that lets the node hand its place over. */
  boolean couldHandOver;

  /** Whether its last result has come with its release, which follows within the same input. */
  boolean finished;

  private @Nullable Term term;

  /** For how long plans count on a share being held. */
  public interface Term {
    long end();
  }

  record Stored(
      JobId job,
      int rank,
      int cpus,
      int memoryMb,
      Holding holding,
      Set<String> features,
      boolean waiting,
      boolean awaited,
      Order.@Nullable Terminate ending) {}

  Share(long attempt, Node node, Stored stored) {
    this.attempt = attempt;
    this.node = node;
    this.job = stored.job;
    this.rank = stored.rank;
    this.cpus = stored.cpus;
    this.memoryMb = stored.memoryMb;
    this.holding = stored.holding;
    this.features = stored.features;
    this.waiting = stored.waiting;
    this.awaitedBeforeRestart = stored.awaited;
    this.ending = stored.ending;
  }

  public Share(JobOutline outline, Tenant tenant, int rank, Node node, Set<String> features) {
    this.attempt = outline.attempt();
    this.node = node;
    this.job = outline.id();
    this.rank = rank;
    this.cpus = outline.footprint().cpus()[rank];
    this.memoryMb = outline.footprint().memoryMb()[rank];
    this.holding = outline.footprint().holding(rank);
    this.features = features;
    this.tenant = tenant;
  }

  @Override
  public void save(Journal journal) {
    NodeFacts.save(this, journal);
  }

  Stored stored() {
    return new Stored(job, rank, cpus, memoryMb, holding, features, waiting, isAwaited(), ending);
  }

  public Node node() {
    return node;
  }

  public long attempt() {
    return attempt;
  }

  public JobId job() {
    return job;
  }

  public boolean couldHandOver() {
    return couldHandOver;
  }

  public int cpus() {
    return cpus;
  }

  public int memoryMb() {
    return memoryMb;
  }

  public Holding holding() {
    return holding;
  }

  /** The moment by which plans count on its release; the largest long if they cannot. */
  public long endsBy() {
    return term == null ? Long.MAX_VALUE : term.end();
  }

  /** Null once its attempt is closed, and until that is booked. */
  public @Nullable Term term() {
    return term;
  }

  public void term(@Nullable Term booked) {
    term = booked;
  }

  /** Whether the attempt's steps can have this on the node. */
  public boolean meets(Need need) {
    return (keptCapabilities != null ? keptCapabilities : node.capabilities).meet(need);
  }

  /** The node's position among the job's. */
  public int rank() {
    return rank;
  }

  public boolean hasFinished() {
    return finished;
  }

  /** Whether the job still waits for this node. */
  public boolean isAwaited() {
    return tenant != null;
  }

  /** From now on the node is told, whenever it asks, that the attempt is over. */
  public void end(Order.Terminate order) {
    change(waiting, tenant, order);
  }

  /** Whether the node is still powering up or changing features for the job. */
  public boolean isWaiting() {
    return waiting;
  }

  void ready() {
    change(false, tenant, ending);
    if (tenant != null) {
      tenant.nodeReady();
    }
  }

  /** Lets the job move on without this node. */
  void vacate(@Nullable String fault) {
    Tenant leaving = tenant;
    change(waiting, null, ending);
    if (leaving != null) {
      leaving.vacated(this, fault);
    }
  }

  /** Its node has been given to its job, which may have to wait for it. */
  void allocate(boolean waits) {
    change(waits, tenant, ending);
  }

  /** Takes it off its node. Returns false if that was done before. */
  boolean free() {
    change(waiting, tenant, ending);
    return node.remove(this);
  }

  private void change(boolean waits, @Nullable Tenant holder, Order.@Nullable Terminate order) {
    waiting = waits;
    tenant = holder;
    ending = order;
    node.journal.touch(this);
  }
}
