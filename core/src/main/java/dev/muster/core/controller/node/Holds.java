package dev.muster.core.controller.node;

import dev.muster.api.Event;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeHold.Cause;
import dev.muster.api.NodePhase;
import dev.muster.api.UnkillableStepAction;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Suspect;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node's DRAIN: the reasons why it takes no new job, and who may lift each. An owner lifts only
 * its own hold, so clearing an automatic one never lifts an administrator's.
 */
final class Holds {
  static final int MAX_HOLDS = 256;
  static final Duration PAUSE = Duration.ofMinutes(1);
  static final Owner REBOOT_ASAP = new Owner(Cause.REBOOTING, "reboot");
  static final Owner REBOOT_FAILED = new Owner(Cause.REBOOT_FAILED, "reboot");
  static final Owner FEATURES_FAILED = new Owner(Cause.FEATURES_FAILED, "features");
  static final Owner SUSPEND_FAILED = new Owner(Cause.SUSPEND_FAILED, "power");
  static final Owner STORE_FAILED = new Owner(Cause.STORE_FAILED, "agent");
  static final Owner RETIRING = new Owner(Cause.RETIRING, "retire");

  /** Ends the author of a hold for processes that nobody watches any more. */
  private static final String UNWATCHED = ", before its agent restarted";

  private final Node node;
  private List<Hold> all = List.of();

  /** The jobs behind the holds. Not stored: a new controller counts anew. */
  private List<Damage> damage = List.of();

  record Owner(Cause cause, String author) {}

  record Hold(Cause cause, String author, String reason, Instant since, long placedAt, boolean fail)
      implements NodeHold {
    Owner owner() {
      return new Owner(cause, author);
    }

    Optional<Suspect> suspect() {
      return Suspect.of(cause, author);
    }

    /** Whether it lifts itself after {@link #PAUSE}. */
    boolean isPause() {
      return suspect().filter(Suspect::pauses).isPresent();
    }

    /** Whether it lasts as long as a request to reboot or retire does, whoever resumes the node. */
    boolean belongsToRequest() {
      return cause == Cause.REBOOTING || cause == Cause.RETIRING;
    }
  }

  Holds(Node node) {
    this.node = node;
  }

  /** Whether holds of this cause are faults that a node has met, and not somebody's choice. */
  private static boolean isFault(Cause cause) {
    return cause != Cause.ADMINISTRATOR && cause != Cause.REBOOTING && cause != Cause.RETIRING;
  }

  List<Hold> all() {
    return all;
  }

  List<Damage> damage() {
    return damage;
  }

  boolean isEmpty() {
    return all.isEmpty();
  }

  @Nullable Hold find(Owner owner) {
    for (Hold hold : all) {
      if (hold.cause == owner.cause && hold.author.equals(owner.author)) {
        return hold;
      }
    }
    return null;
  }

  boolean hasRoomFor(Owner owner) {
    return all.size() < MAX_HOLDS || find(owner) != null;
  }

  /** The reason of the oldest hold that is a fault. */
  Optional<String> fault() {
    return all.stream().filter(hold -> isFault(hold.cause)).map(Hold::reason).findFirst();
  }

  /** Places a hold, or gives the owner's hold a new reason, which does not make it any younger. */
  Hold place(Owner owner, String reason, boolean fail) {
    Hold old = find(owner);
    Instant since = old == null ? node.machine().loop().wall() : old.since;
    long placedAt = old == null ? node.machine().now() : old.placedAt;
    Hold hold = new Hold(owner.cause, owner.author, reason, since, placedAt, fail);
    if (hold.equals(old)) {
      return hold;
    }
    List<Hold> next = new ArrayList<>(all);
    if (old == null) {
      next.add(hold);
      node.lifecycle.events.census().drains.add(hold.cause);
      startTimerIfPause(hold);
    } else {
      next.set(all.indexOf(old), hold);
    }
    if (isFault(hold.cause)) {
      NodeLifecycle.LOG.warn("{} is drained: {}", node.name(), reason);
    }
    replace(next, Event.Type.NODE_DRAINED, hold);
    if (hold.cause == Cause.FEATURES_FAILED) {
      node.waitingShares().stream()
          .filter(share -> !share.features.isEmpty())
          .forEach(share -> charge(share, owner));
    }
    return hold;
  }

  void lift(Owner owner) {
    Hold hold = find(owner);
    if (hold == null || node.phase() == NodePhase.RETIRED) {
      return;
    }
    damage = damage.stream().filter(done -> !done.hold().equals(owner)).toList();
    boolean backInService = all.size() == 1 && node.phase() == NodePhase.UP;
    if (backInService) {
      node.session.demandProof(); // A lifted hold is no proof of health.
    }
    replace(
        all.stream().filter(kept -> !kept.equals(hold)).toList(), Event.Type.NODE_UNDRAINED, hold);
    if (backInService) {
      node.advance();
    }
  }

  /** An administrator's {@code resume} lifts everybody's holds. */
  void resume() {
    all.stream().filter(hold -> !hold.belongsToRequest()).map(Hold::owner).forEach(this::lift);
  }

  /** An agent may place holds for its node's faults, and no others. */
  void placeForAgent(Notice.Hold notice) {
    Owner owner = new Owner(notice.cause(), notice.author());
    if (isFault(owner.cause) && hasRoomFor(owner)) {
      Suspect.of(owner.cause, owner.author)
          .ifPresentOrElse(
              job -> placeForJob(owner.cause, job, notice.reason()),
              () -> place(owner, notice.reason(), notice.fail()));
      notice.attempt().map(node.shares::of).ifPresent(share -> charge(share, owner));
    }
  }

  /** An agent may lift holds for its node's faults, and no others. */
  void liftForAgent(Notice.Unhold notice) {
    if (isFault(notice.cause())) {
      lift(new Owner(notice.cause(), notice.author()));
    }
  }

  /**
   * No process survives a boot, so a hold that only waited for some to go has served. After a mere
   * restart the new agent knows nothing of them, and will not say when they go.
   */
  void agentReplaced(boolean booted) {
    for (Hold hold : all.stream().filter(any -> any.cause == Cause.UNKILLABLE_STEP).toList()) {
      if (booted && drainsUntilGone()) {
        lift(hold.owner());
      } else if (!booted && !hold.author.endsWith(UNWATCHED)) {
        place(new Owner(hold.cause, hold.author + UNWATCHED), hold.reason, false);
        lift(hold.owner());
      }
    }
  }

  /** Completes the sentence "it stays drained until". */
  String whatLifts(Hold hold) {
    String gone =
        hold.author.endsWith(UNWATCHED) ? "it is resumed or rebooted" : "those processes are gone";
    return switch (hold.cause) {
      case HEALTH_CHECK_FAILED -> "a health check passes";
      case STORE_FAILED -> "its agent's store works";
      case HOOK -> "the hook lifts its hold";
      case UNKILLABLE_STEP -> drainsUntilGone() ? gone : "it is resumed";
      default -> "it is resumed";
    };
  }

  void restore(List<Hold> stored) {
    all = stored;
  }

  void recover() {
    all.forEach(this::startTimerIfPause);
  }

  /**
   * Keeps one job from draining a cluster. A prolog or a launch that fails on node after node may
   * be the job's doing. So one job has at most one node drained until it is resumed. Further nodes
   * are only paused, which sends the job elsewhere, and none once half of the cluster is out on its
   * account. A node that is broken fails the next job too, and is drained for that one.
   */
  private void placeForJob(Cause cause, Suspect job, String reason) {
    int othersOut = 0;
    boolean pauses = job.pauses();
    for (Node other : node.lifecycle.table.all()) {
      if (other != node && !other.holds.isEmpty()) {
        boolean drained = other.holds.blame(job.pausing(false));
        pauses |= drained;
        othersOut += drained || other.holds.blame(job.pausing(true)) ? 1 : 0;
      }
    }
    if (pauses && 2 * othersOut >= node.lifecycle.table.size()) {
      String message = "stays in service, since the job fails on other nodes too: " + reason;
      node.record(Event.Type.NODE_NOTE, cause, message);
    } else {
      place(new Owner(cause, job.pausing(pauses).author()), reason, false);
    }
  }

  /** Puts a hold down to a job, and stops that job if the hold is one too many. */
  private void charge(Share share, Owner hold) {
    Damage done = new Damage(share.job.array().orElse(share.job), hold);
    if (!damage.contains(done)) {
      damage = Stream.concat(damage.stream(), Stream.of(done)).toList();
    }
    Tenant tenant = share.tenant;
    if (tenant != null) {
      Damage.whyToStop(done.job(), node.lifecycle.table).ifPresent(tenant::restrain);
    }
  }

  private boolean blame(Suspect job) {
    return all.stream().anyMatch(hold -> hold.suspect().equals(Optional.of(job)));
  }

  private boolean drainsUntilGone() {
    return node.machine().config().unkillableStepAction() == UnkillableStepAction.DRAIN_UNTIL_GONE;
  }

  private void startTimerIfPause(Hold hold) {
    if (hold.isPause()) {
      long end = hold.placedAt + PAUSE.toNanos();
      var unused = node.machine().loop().at(end, () -> endPause(hold));
    }
  }

  private void endPause(Hold hold) {
    Hold present = find(hold.owner()); // The node may have been resumed, and paused anew.
    if (present != null && present.placedAt == hold.placedAt) {
      lift(hold.owner());
    }
  }

  private void replace(List<Hold> next, Event.Type type, Hold changed) {
    all = List.copyOf(next);
    node.store();
    node.record(type, changed.cause, changed.reason);
    node.lifecycle.table.refresh(node);
  }
}
