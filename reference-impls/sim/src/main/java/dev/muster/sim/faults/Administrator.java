package dev.muster.sim.faults;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.Quota;
import dev.muster.api.QuotaOwner;
import dev.muster.api.RebootSpec;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The orders that an administrator may give about a node, whatever it is doing. */
final class Administrator {
  static final int MAX_NODES = 12;
  private static final List<String> AUTHORS = List.of("administrator", "night shift");

  private final World world;
  private final Dice dice;

  private final Logbook logbook;

  Administrator(World world) {
    this.world = world;
    dice = world.dice;

    logbook = world.logbook;
  }

  /** Each order, as something to do to the node of a given name. */
  Map<Fault, Consumer<String>> orders() {
    Map<Fault, Consumer<String>> orders = new EnumMap<>(Fault.class);
    orders.put(Fault.DRAIN_NODE, this::drain);
    orders.put(Fault.UNDRAIN_NODE, this::undrain);
    orders.put(
        Fault.FAIL_NODE,
        node ->
            world.order(
                "fail " + node, world.scheduler().fail(node, logbook.takeOut(AUTHORS.get(0)))));
    orders.put(Fault.DOWN_NODE, this::down);
    orders.put(Fault.RESUME_NODE, this::resume);
    orders.put(Fault.RETIRE_NODE, this::retire);
    orders.put(Fault.ADD_NODE, node -> add());
    orders.put(Fault.RECONFIGURE, node -> reconfigure());
    orders.put(Fault.REBOOT_WHEN_IDLE, node -> reboot(node, RebootSpec.whenIdle()));
    orders.put(Fault.REBOOT_ASAP, node -> reboot(node, RebootSpec.asap()));
    orders.put(Fault.CANCEL_REBOOT, this::cancelReboot);
    if (world.equipment.power()) {
      orders.put(
          Fault.POWER_DOWN,
          node -> world.order("power down " + node, world.scheduler().powerDown(node)));
      orders.put(Fault.POWER_UP, this::powerUp);
    } else {
      orders.put(Fault.BAD_RECONFIGURE, node -> reconfigureBadly());
    }
    return orders;
  }

  void resume(String node) {
    logbook.resume(node);
    world.order("resume " + node, world.scheduler().resume(node));
  }

  void reconfigure() {
    ClusterConfig varied = Layout.vary(dice, world.equipment, world.config);
    world.rulebook.reconfigure(
        world.equipment.scheduling()
            ? varied.toBuilder().scheduling(Site.laterRules(dice)).build()
            : varied);
  }

  void perhapsChangeQuota() {
    if (world.strikes(Fault.CHANGE_QUOTA, 1)) {
      QuotaOwner owner =
          dice.oneOf(
              List.of(
                  QuotaOwner.defaultUser(),
                  QuotaOwner.user(dice.oneOf(Site.USERS)),
                  QuotaOwner.account(dice.oneOf(Site.ACCOUNTS))));
      setQuota(owner, Site.quota(dice));
    }
  }

  void setQuota(QuotaOwner owner, Quota quota) {
    world.rulebook.setQuota(owner, quota);
    perhapsLater(Fault.CHANGE_QUOTA, () -> world.rulebook.resetQuota(owner));
  }

  void cancelReservation(String name) {
    world.rulebook.cancelled.add(name);
    world.order("cancel reservation " + name, world.scheduler().cancelReservation(name));
  }

  void drain(String node) {
    String author = dice.oneOf(AUTHORS);
    String reason = logbook.takeOut(author);
    world.cluster().note("drain " + node + " as " + author);
    Duration asked = world.now();
    world.ask(
        "a drain of " + node,
        world.scheduler().drain(node, author, reason),
        done -> {
          world.promises.drained(node, author, reason);
          world.drains.confirmed(node, reason, asked);
        });
    perhapsLater(Fault.UNDRAIN_NODE, () -> undrain(node));
  }

  private void undrain(String node) {
    String author = dice.oneOf(AUTHORS);
    logbook.undrain(node, author);
    world.order("undrain " + node + " as " + author, world.scheduler().undrain(node, author));
  }

  private void powerUp(String node) {
    world.order("power up " + node, world.scheduler().powerUp(node));
    perhapsLater(Fault.RETIRE_NODE, () -> retire(node));
  }

  private void down(String node) {
    world.harmed.add(node);
    world.order("down " + node, world.scheduler().down(node, logbook.takeOut(AUTHORS.get(0))));
    perhapsLater(Fault.RESUME_NODE, () -> resume(node));
  }

  void retire(String node) {
    Duration grace = dice.upTo(ofSeconds(20));
    world.harmed.add(node);
    logbook.retire(node);
    world.order("retire " + node + " within " + grace, world.scheduler().retire(node, grace));
  }

  private void add() {
    boolean fresh = world.nodes.size() < MAX_NODES && dice.chance(0.5);
    NodeSpec spec =
        fresh
            ? Layout.node(dice, world.equipment, world.nodes.size() + 1)
            : dice.oneOf(world.nodes);
    if (fresh) {
      world.nodes.add(spec);
    }
    if (fresh && world.strikes(Fault.MUTED_NODE, 0.6)) {
      Duration silence = world.config.nodeTimeout().plusSeconds(dice.between(-5, 5));
      world.harmed.add(spec.name());
      world.disturb(silence);
      world.after(silence, world.cluster().network().mute(spec.name())::heal);
      perhapsLater(Fault.RETIRE_NODE, () -> retire(spec.name()));
    }
    world.order("add " + spec.name(), world.scheduler().addNode(spec));
  }

  private void reboot(String node, RebootSpec when) {
    RebootSpec spec = when.nextState(dice.oneOf(List.of(RebootSpec.NextState.values())));
    logbook.reboot(node, spec);
    if (spec.nextState() == RebootSpec.NextState.DOWN) {
      world.harmed.add(node);
    }
    world.order(
        "reboot "
            + node
            + (spec.isAsap() ? " at once" : " when idle")
            + ", then "
            + spec.nextState(),
        world.scheduler().reboot(node, spec));
    perhapsLater(Fault.CANCEL_REBOOT, () -> cancelReboot(node));
  }

  private void cancelReboot(String node) {
    world.order("cancel the reboot of " + node, world.scheduler().cancelReboot(node));
  }

  // Had any of it been taken, nodes would be set down for no cause.
  private void reconfigureBadly() {
    ClusterConfig bad =
        world.config.toBuilder().nodeTimeout(ofMillis(1)).suspendTime(ofSeconds(1)).build();
    world.ask(
        "a bad configuration",
        world.scheduler().reconfigure(bad),
        version -> world.violation("a suspend time was accepted with no power plugin"));
  }

  /** An order that undoes another is of most interest soon after it, and on the same node. */
  private void perhapsLater(Fault fault, Runnable order) {
    world.after(
        dice.upTo(ofSeconds(10)),
        () -> {
          if (world.strikes(fault, 0.3)) {
            order.run();
          }
        });
  }
}
