package dev.muster.core.work;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.loop.Outcome;
import dev.muster.core.loop.PluginCall;
import dev.muster.core.loop.Plugins;
import dev.muster.core.loop.Text;
import dev.muster.core.loop.Timer;
import dev.muster.core.protocol.Notice;
import dev.muster.core.protocol.StepNumber;
import dev.muster.core.uplink.Waits;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run of a hook: its turn, its deadline, and the drain that follows its failure.
 *
 * <p>At the deadline the evidence is captured first, and only then is the hook killed.
 */
final class HookRun {
  private static final Logger LOG = LoggerFactory.getLogger(HookRun.class);
  private static final Duration FIRST_LOOK = Duration.ofSeconds(1);
  private static final Duration LATER_LOOKS = Duration.ofSeconds(10);

  /** A hook that drains and undrains in a loop is ignored beyond this many unsent notices. */
  private static final int MAX_UNSENT_NOTICES = 65_536;

  private enum Phase {
    QUEUED,
    RUNNING,
    /** Past its deadline. */
    EXPIRED,
    DONE
  }

  private final Workshop shop;
  private final Hook hook;
  private final HookCall call;
  private final Consumer<String> then;
  private final Waits.Slot wait;
  private final Runnable admitted = this::begin;
  private final boolean serial;
  private Phase phase = Phase.QUEUED;
  private Duration timeout = Duration.ZERO;
  private boolean keptAlive;
  private @Nullable PluginCall running;
  private @Nullable HookActivity activity;
  private String activityName = "";
  private Timer nextLook = Timer.NONE;

  /** {@code then} gets the failure, or an empty string. */
  HookRun(Workshop shop, Hook hook, HookCall call, Consumer<String> then) {
    this.shop = shop;
    this.hook = hook;
    this.call = call;
    this.then = then;
    this.wait =
        shop.waits.slot(call.attempt(), call.step().map(StepNumber::of).orElse(StepNumber.NONE));
    this.serial =
        call.holdCause().isPresent() && shop.config().prologFlags().contains(PrologFlag.SERIAL);
  }

  void start() {
    if (!serial) {
      begin();
      return;
    }
    ClusterConfig config = shop.config();
    int ahead = shop.serialHooks.length();
    if (ahead > 0) {
      Duration each =
          Comparators.max(config.prologTimeout(), config.epilogTimeout()).plus(timeToKill());
      wait.bounded(
          Wait.Kind.GATE,
          Comparators.min(each.multipliedBy(ahead), Duration.ofDays(36_500)),
          "the hooks ahead of it will be over");
      wait.detail("its " + call.name() + " is behind " + Text.count(ahead, "hook"));
    }
    shop.serialHooks.enter(admitted);
  }

  /** Gives up its place if it has not begun. Returns whether it did. */
  boolean withdraw() {
    if (phase != Phase.QUEUED) {
      return false;
    }
    phase = Phase.DONE;
    wait.clear();
    shop.serialHooks.leave(admitted);
    return true;
  }

  private void begin() {
    phase = Phase.RUNNING;
    timeout = call.timeout(shop.config());
    keptAlive = shop.config().keepHungHooks() && call.holdCause().isPresent();
    String node = shop.node().name();
    String outcome =
        keptAlive
            ? "it will be left for inspection and " + node + " put in FAIL"
            : "it will be killed"
                + (call.holdCause().isPresent() ? " and " + node + " drained" : "");
    wait.until(call.waitKind(), timeout, outcome, this::expire);
    Request request = new Request(shop.node(), timeout);
    running =
        shop.machine.plugins().<@Nullable Object>call(() -> hook.run(request), this::returned);
  }

  private void returned(Outcome<@Nullable Object> outcome) {
    if (phase == Phase.RUNNING) {
      finish(outcome.failed() ? "failed: " + outcome.error() : "", false);
    }
  }

  private void reported(HookActivity next, String name) {
    if (phase == Phase.RUNNING) {
      activity = next;
      activityName = name;
      wait.detail(name);
      lookAfter(FIRST_LOOK, next);
    } else if (!keptAlive) {
      shop.machine
          .plugins()
          .callWithin(shop.config().pluginTimeout(), Plugins.blocking(next::kill), killed -> {});
    }
  }

  /** Keeps the explanation of a long hook up to date with where it is blocked. */
  private void lookAfter(Duration delay, HookActivity watched) {
    nextLook.cancel();
    Consumer<List<ProcessInfo>> update =
        processes -> {
          if (phase == Phase.RUNNING && activity == watched) {
            wait.detail(whereItIs(processes));
            lookAfter(LATER_LOOKS, watched);
          }
        };
    nextLook = shop.machine.loop().after(delay, () -> inspect(watched, update));
  }

  private void expire() {
    phase = Phase.EXPIRED;
    nextLook.cancel();
    wait.bounded(Wait.Kind.CLEANUP, timeToKill(), "the hook will be given up");
    wait.detail("its " + call.name() + " is past its deadline");
    List<ProcessInfo> stack = requireNonNull(running).stack();
    if (activity == null) {
      kill(stack, List.of());
    } else {
      inspect(activity, processes -> kill(stack, processes));
    }
  }

  private void kill(List<ProcessInfo> stack, List<ProcessInfo> processes) {
    String where = whereItIs(processes);
    String failure =
        (where.isEmpty() ? "" : "(" + where + ") ")
            + "timed out after "
            + Text.duration(timeout)
            + (keptAlive ? " and was left running" : "");
    String evidence = Inspection.evidence(ImmutableList.copyOf(Iterables.concat(processes, stack)));
    shop.outbox.send(new Notice.Captured(call.attempt(), describe(failure), evidence));
    if (!keptAlive) {
      requireNonNull(running).interrupt();
    }
    if (keptAlive || activity == null) {
      finish(failure, keptAlive);
    } else {
      shop.machine
          .plugins()
          .callWithin(
              shop.config().pluginTimeout(),
              Plugins.blocking(activity::kill),
              killed -> finish(failure, false));
    }
  }

  private void finish(String failure, boolean failNode) {
    phase = Phase.DONE;
    nextLook.cancel();
    wait.clear();
    String reason = failure.isEmpty() ? "" : describe(failure);
    if (!reason.isEmpty()) {
      call.holdCause()
          .ifPresentOrElse(
              cause -> shop.outbox.send(new Notice.Hold(cause, call.name(), reason, failNode)),
              () -> LOG.warn("On {}, {}", shop.node().name(), reason));
    }
    if (serial) {
      shop.serialHooks.leave(admitted);
    }
    then.accept(reason);
  }

  private String describe(String failure) {
    return Text.line(
        "the "
            + call.name()
            + call.job().map(job -> " of job " + job.id()).orElse("")
            + " "
            + failure);
  }

  /** The last process is the youngest descendant, which the others are usually waiting for. */
  private String whereItIs(List<ProcessInfo> processes) {
    if (processes.isEmpty()) {
      return activityName;
    }
    ProcessInfo last = processes.get(processes.size() - 1);
    return activityName
        + ", pid "
        + last.id()
        + (last.waitChannel().isEmpty() ? "" : ", blocked in " + last.waitChannel());
  }

  private void inspect(HookActivity target, Consumer<List<ProcessInfo>> found) {
    Inspection.run(shop.machine, () -> CompletableFuture.completedFuture(target.inspect()), found);
  }

  private Duration timeToKill() {
    return Inspection.timeout(shop.config()).plus(shop.config().pluginTimeout());
  }

  /** The hook's side, on any thread. */
  private final class Request implements HookRequest {
    private final NodeSpec node;
    private final Duration limit;

    Request(NodeSpec node, Duration limit) {
      this.node = node;
      this.limit = limit;
    }

    @Override
    public HookPoint point() {
      return call.point();
    }

    @Override
    public NodeSpec node() {
      return node;
    }

    @Override
    public Optional<JobContext> job() {
      return call.job();
    }

    @Override
    public Optional<ExitStatus> exitStatus() {
      return call.exitStatus();
    }

    @Override
    public Optional<StepId> step() {
      return call.step();
    }

    @Override
    public List<ProcessInfo> survivors() {
      return call.survivors();
    }

    @Override
    public Duration timeout() {
      return limit;
    }

    @Override
    public void report(HookActivity next) {
      String name = Text.line(next.name());
      shop.machine.loop().post(() -> reported(next, name));
    }

    @Override
    public void drain(String owner, String reason) {
      tell(new Notice.Hold(NodeHold.Cause.HOOK, Text.line(owner), Text.line(reason), false));
    }

    @Override
    public void undrain(String owner) {
      tell(new Notice.Unhold(NodeHold.Cause.HOOK, Text.line(owner)));
    }

    private void tell(Notice notice) {
      shop.machine
          .loop()
          .post(
              () -> {
                if (shop.outbox.size() < MAX_UNSENT_NOTICES) {
                  shop.outbox.send(notice);
                }
              });
    }
  }
}
