package dev.muster.core.controller.step;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.api.UsageReport;
import dev.muster.api.Wait;
import dev.muster.core.controller.archive.ArchivedStep;
import dev.muster.core.controller.count.MemoryBudget.Use;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.node.Node;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Mistakes;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.view.UsageView;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The steps of one attempt: those that wait, those that run, and the last ones to end. */
public final class Steps {
  private static final int MAX_LIVE = 100_000;
  private static final int ENDED_KEPT = 1000;

  /** So many more are kept if they have keys, for callers who were cut off when they ended. */
  private static final int KEYED_KEPT = 10_000;

  private final StepHost host;
  private final StepTable<StepRecord> records = new StepTable<>();
  private final StepTable<StepMachine> live = new StepTable<>();

  // Only numbered steps need these, so they are made with the first of them.
  private Map<StepMachine, StepDemand> waiting = Map.of();
  private Map<Integer, StepRecord> unlisted = Map.of();
  private Map<String, StepRecord> byKey = Map.of();
  private @Nullable Deque<Integer> endedNumbers;

  private @Nullable StepPlanner planner;
  private Consumption used = Consumption.ZERO;
  private int nextNumber;
  private long liveWeight;

  /** What the live numbered steps' parts would weigh if they were not shared. */
  private long partsWeight;

  /** The last step to end. Its parts are still held, since the next will likely have the same. */
  private @Nullable StepSpec lastEnded;

  private boolean ending;
  private boolean erased;

  public Steps(StepHost host) {
    this.host = host;
  }

  /** Starts the batch or the extern step. */
  public void startImplied(StepId id) {
    create(id, host.launchSpecs().implied(id, host.outline()), host.fleet().orders().newId())
        .launch(StepPlanner.implied(id, host));
  }

  /** The launch of the batch step of a job on one node, which has no attempt yet. */
  public static Order.Launch launchToStage(
      LaunchSpecs specs, JobOutline job, long key, long timeLeft) {
    Footprint all = job.footprint();
    return new Order.Launch(
        job,
        new StepRef(job.attempt(), StepNumber.BATCH, key),
        specs.implied(StepId.batch(job.id()), job),
        all.tasks()[0] == 1
            ? all
            : new Footprint(all.hosts(), new int[] {1}, all.cpus(), all.memoryMb(), all.holdings()),
        timeLeft,
        true);
  }

  /** The node has carried out that launch. */
  public void adoptStaged(long key) {
    StepId id = StepId.batch(host.outline().id());
    create(id, host.launchSpecs().implied(id, host.outline()), key)
        .on(
            state ->
                StepTransitions.launchedByNode(
                    StepPlanner.implied(id, host), host.machine().now()));
  }

  /** Starts a numbered step. Its nodes send its output to the reader's node, if one is given. */
  public Step start(StepSpec spec, @Nullable String reader) {
    Optional<StepRecord> earlier = spec.key().map(byKey::get);
    if (earlier.isPresent()) {
      return earlier.get().handle();
    }
    ClusterConfig config = host.machine().config();
    if (spec.program().kind() == Program.Kind.NONE) {
      throw new SchedulerException(SchedulerException.Code.INVALID, "a step needs a program");
    }
    if (nextNumber >= config.maxStepCount() || live.size() >= MAX_LIVE) {
      String limit =
          live.size() >= MAX_LIVE
              ? MAX_LIVE + " unfinished steps"
              : config.maxStepCount() + " steps (MaxStepCount)";
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          "job " + host.outline().id() + " has reached the limit of " + limit);
    }
    planner = planner == null ? new StepPlanner(host) : planner;
    StepDemand demand = planner.check(spec);
    // Together with what it inherits from its job, a step may be over a limit.
    StepSpec inheriting =
        Mistakes.parse(
            () -> StepSpecs.numbered(spec, host.outline().spec(), config.killOnBadExit()));
    StepSpec resolved = host.parts().intern(inheriting);
    // One step at a time is what a job was started for, so that is never refused.
    if (live.hasNumbered()) {
      long weight = StepMachine.weigh(resolved) + host.parts().addedWeight(resolved);
      host.memory().checkRoomForStep(weight, liveWeight + partsWeight);
    }
    StepMachine step =
        create(
            StepId.of(host.outline().id(), nextNumber++), resolved, host.fleet().orders().newId());
    step.reader = reader;
    Step handle = step.record.handle();
    Optional<Grant> grant = planner.take(demand);
    if (grant.isPresent()) {
      step.launch(grant.get());
    } else {
      waiting.put(step, demand);
      step.on(state -> StepTransitions.awaitRoom(resolved, host.machine().now()));
    }
    return handle;
  }

  public Optional<StepRecord> find(StepId id) {
    int number = StepNumber.of(id);
    StepRecord listed = records.get(number);
    return Optional.ofNullable(listed != null ? listed : unlisted.get(number));
  }

  /** The step, unless it has ended. */
  public Optional<StepMachine> findLive(StepId id) {
    return Optional.ofNullable(live.get(StepNumber.of(id)));
  }

  public void signalAll(Predicate<StepId> chosen, Delivery signal) {
    for (StepMachine step : live.values()) {
      if (step.grant() != null && chosen.test(step.record.id)) {
        step.signal(signal);
      }
    }
  }

  /** Sends one of the controller's own signals. A step that cannot take it is skipped. */
  public void signalEach(Predicate<StepId> chosen, Delivery signal) {
    for (StepMachine step : live.values()) {
      if (chosen.test(step.record.id) && step.takesSignals()) {
        step.signal(signal);
      }
    }
  }

  public void trouble(Notice.StepTrouble trouble, String message) {
    StepMachine step = live.get(trouble.step().number());
    if (step != null) {
      long now = host.machine().now();
      step.on(state -> StepTransitions.trouble(state, trouble, message, step.spec, now));
    }
  }

  /**
   * The numbered step that a failed script or holder most recently had trouble with: the last to
   * end if that failed, or else the last whose status it ended with.
   */
  public Optional<StepInfo> failureBehind(Optional<ExitStatus> exit) {
    if (endedNumbers == null) {
      return Optional.empty();
    }
    boolean last = true;
    for (var numbers = endedNumbers.descendingIterator(); numbers.hasNext(); last = false) {
      StepInfo step = requireNonNull(records.get(numbers.next())).info();
      if (step.state() != StepState.COMPLETED && (last || passesOn(exit, step))) {
        return Optional.of(step);
      }
    }
    return Optional.empty();
  }

  /**
   * Whether a script or holder ended with the code that {@code srun} gives for a step that failed.
   */
  public static boolean passesOn(Optional<ExitStatus> exit, StepInfo step) {
    int code = Math.max(1, step.exitStatus().map(ExitStatus::shellCode).orElse(0));
    return exit.filter(status -> status.shellCode() == code).isPresent();
  }

  /** The job is ending, and its order to terminate does the killing. */
  public void condemnAll(StepState verdict, String cause) {
    ending = true;
    keepPartsOf(null);
    forgetUnlisted(0);
    for (StepMachine step : live.values()) {
      StepState own = step.record.id.isExtern() ? StepState.COMPLETED : verdict;
      String reason = "its job ended: " + cause;
      step.on(state -> StepTransitions.condemn(state, own, reason, host.machine().now()));
    }
  }

  public void excuse(Node node, boolean failed) {
    for (StepMachine step : live.values()) {
      step.on(state -> StepTransitions.nodeLeft(state, node, failed));
    }
  }

  /** Its batch step, if that runs and it has had no other; or else null. */
  public @Nullable LaunchedStep onlyBatchStep() {
    StepRecord batch = records.size() == 1 ? records.get(StepNumber.BATCH) : null;
    return batch == null || nextNumber > 0 ? null : batch.launched();
  }

  public List<StepInfo> infos() {
    List<StepRecord> all = records.values();
    return all.size() == 1
        ? List.of(all.get(0).info())
        : all.stream().map(StepRecord::info).toList();
  }

  /** What the live steps wait for, apart from what their nodes report. */
  public void addWaits(List<Wait> waits) {
    live.values().forEach(step -> step.addWaits(waits, false));
  }

  public List<Wait> waitsOf(StepId id) {
    List<Wait> waits = new ArrayList<>();
    findLive(id).ifPresent(step -> step.addWaits(waits, true));
    return waits;
  }

  /** The bytes of heap that its steps take. */
  public long weight() {
    return liveWeight + (long) Weights.STEP * (records.size() + unlisted.size());
  }

  public int nextNumber() {
    return nextNumber;
  }

  /** What all steps that have ended have used, also those that are forgotten. */
  public Consumption used() {
    return used;
  }

  /** The same, which is a lower bound while others run. */
  public Usage usage() {
    return (live.size() == 0 ? used : used.incomplete()).toUsage();
  }

  /** Asks the nodes what all steps have used until now, and answers within a deadline. */
  public void measureAll(Consumer<UsageReport> answer) {
    new UsageSurvey(host, used, mayOverlap(), infos(), answer).ask(live.values());
  }

  /** The same for one step. */
  public void measure(StepRecord step, Consumer<UsageReport> answer) {
    new UsageSurvey(host, null, false, List.of(step.info()), answer)
        .ask(findLive(step.id).stream().toList());
  }

  /** The total is null if the first release stored the job. */
  public void restore(
      Recovered stored, int next, @Nullable Consumption total, boolean jobIsEnding) {
    nextNumber = next;
    ending = jobIsEnding;
    stored.forEach(
        Fact.Kind.STEP,
        host.outline().id().value(),
        StepFacts.layout(host.machine()),
        (fact, step) -> restore(step, stored));
    used = total != null ? total : UsageView.sum(infos());
    unlistOldest();
  }

  /** The attempt is forgotten, and the next will use the same numbers. */
  public void erase() {
    erased = true;
    records.values().forEach(this::erase);
    forgetUnlisted(0);
  }

  boolean isEnding() {
    return ending;
  }

  boolean remembers(StepRecord record) {
    return !erased && records.get(record.ref.number()) != null;
  }

  void ended(StepMachine step, @Nullable Grant grant) {
    int number = step.record.ref.number();
    Consumption own = step.record.used(step.results);
    used = used.plusStep(mayOverlap() ? own.besideOthers() : own);
    live.set(number, null);
    liveWeight -= step.weight;
    if (number < 0) {
      return;
    }
    if (grant == null) {
      waiting.remove(step);
    }
    keepPartsOf(step.spec);
    if (ending) {
      keepPartsOf(null);
    }
    partsWeight -= Weights.ofParts(SpecPart.of(step.spec));
    requireNonNull(endedNumbers).addLast(number);
    unlistOldest();
    if (grant != null && !ending) {
      requireNonNull(planner).giveBack(grant);
      launchWaiting(planner);
    }
  }

  private void keepPartsOf(@Nullable StepSpec spec) {
    if (lastEnded != null) {
      host.parts().move(lastEnded, Use.RUNNING, null);
    }
    lastEnded = spec;
  }

  private boolean mayOverlap() {
    return live.size() - waiting.size() > (live.get(StepNumber.EXTERN) != null ? 2 : 1);
  }

  /** Steps are tried in order of arrival, and one that does not fit lets those behind it try. */
  private void launchWaiting(StepPlanner room) {
    for (var entries = waiting.entrySet().iterator(); entries.hasNext() && room.hasFreeCpus(); ) {
      Map.Entry<StepMachine, StepDemand> entry = entries.next();
      StepMachine step = entry.getKey();
      Optional<Grant> grant = room.take(entry.getValue());
      if (grant.isPresent()) {
        entries.remove();
        step.launch(grant.get());
      }
    }
  }

  private void restore(StepFacts.Stored stored, Recovered all) {
    StepRecord record = stored.record();
    int number = record.ref.number();
    list(record);
    record.announce();
    if (record.info().state().isEnded()) {
      if (number >= 0) {
        requireNonNull(endedNumbers).addLast(number);
      }
      return;
    }
    StepMachine step = keep(StepFacts.restore(host, this, stored, all));
    if (number >= 0) {
      planner = planner == null ? new StepPlanner(host) : planner;
      Grant grant = step.grant();
      if (grant == null) {
        waiting.put(step, planner.restore(step.spec));
      } else {
        planner.hold(grant);
      }
    }
  }

  private void unlistOldest() {
    while (endedNumbers != null && endedNumbers.size() > ENDED_KEPT) {
      StepRecord oldest = requireNonNull(records.get(endedNumbers.removeFirst()));
      records.set(oldest.ref.number(), null);
      if (host.journal().hasArchive()) {
        host.journal()
            .archive(new ArchivedStep(oldest.info(), host.outline().restarts()).toRecord());
      }
      if (oldest.key.isPresent() && !ending) {
        unlisted.put(oldest.ref.number(), oldest);
      } else {
        erase(oldest);
      }
    }
    forgetUnlisted(KEYED_KEPT);
  }

  private void forgetUnlisted(int kept) {
    while (unlisted.size() > kept) {
      var oldest = unlisted.values().iterator();
      erase(oldest.next());
      oldest.remove();
    }
  }

  private void erase(StepRecord record) {
    record.key.ifPresent(byKey::remove);
    StepFacts.erase(record.id, host.journal());
  }

  private StepMachine create(StepId id, StepSpec spec, long key) {
    StepRef ref = new StepRef(host.outline().attempt(), StepNumber.of(id), key);
    StepRecord record = StepRecord.of(host.machine(), id, ref, spec);
    list(record);
    StepStatus first = StepTransitions.requested(host.machine().now());
    return keep(new StepMachine(host, this, record, spec, first));
  }

  private void list(StepRecord record) {
    if (record.ref.number() >= 0 && endedNumbers == null) {
      waiting = new LinkedHashMap<>();
      unlisted = new LinkedHashMap<>(0);
      byKey = new HashMap<>(0);
      endedNumbers = new ArrayDeque<>(0);
    }
    records.set(record.ref.number(), record);
    if (record.key.isPresent()) {
      byKey.put(record.key.get(), record);
    }
  }

  private StepMachine keep(StepMachine step) {
    live.set(step.record.ref.number(), step);
    liveWeight += step.weight;
    if (step.record.ref.number() >= 0) { // The other steps have only their job's parts.
      host.parts().move(step.spec, null, Use.RUNNING);
      partsWeight += Weights.ofParts(SpecPart.of(step.spec));
    }
    return step;
  }
}
