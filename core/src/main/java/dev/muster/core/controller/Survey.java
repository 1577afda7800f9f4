package dev.muster.core.controller;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeState;
import dev.muster.api.Statistics;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.core.count.Census;
import dev.muster.core.count.Histogram;
import dev.muster.core.count.StateCounts;
import dev.muster.core.node.Fleet;
import dev.muster.core.node.Node;
import dev.muster.core.view.StatisticsView;
import dev.muster.core.view.StatisticsView.Figure;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.Map;
import java.util.TreeMap;

/** Takes a controller's statistics: its running totals, and one look at each node. */
final class Survey {
  private final Map<String, Long> numbers = new TreeMap<>();
  private final Map<String, Histogram.Snapshot> durations = new TreeMap<>();

  private Survey() {}

  static Statistics of(ControllerMachine controller, Duration loopLag) {
    Survey survey = new Survey();
    Census census = controller.events.census();
    survey.add(Figure.JOBS, census.jobs, JobState.values());
    survey.numbers.merge(
        Figure.JOBS.of(JobState.PENDING), controller.jobs.waitingArrayTasks(), Long::sum);
    survey.add(Figure.STEPS, census.steps, StepState.values());
    survey.add(Figure.DRAINS, census.drains);
    survey.durations.put(Figure.QUEUE_WAIT.name(), census.queueWait.snapshot());
    for (NodePhase phase : NodePhase.values()) {
      survey.durations.put(Figure.PHASES.of(phase), census.stays(phase).snapshot());
    }
    survey.addNodes(controller.fleet);
    survey.addWaits(controller.fleet, controller.machine.loop().wall());
    return new StatisticsView(controller.startTime, loopLag, survey.numbers, survey.durations);
  }

  private void addNodes(Fleet fleet) {
    Multiset<NodeState> states = EnumMultiset.create(NodeState.class);
    Multiset<NodeFlag> flags = EnumMultiset.create(NodeFlag.class);
    Multiset<NodeHold.Cause> holds = EnumMultiset.create(NodeHold.Cause.class);
    long cpus = 0;
    long free = 0;
    for (Node node : fleet.table().all()) {
      states.add(node.state());
      flags.addAll(fleet.views().flags(node));
      node.holds().forEach(hold -> holds.add(hold.cause()));
      cpus += node.spec().cpus();
      free += node.freeCpus();
    }
    add(Figure.NODES, states);
    add(Figure.FLAGS, flags);
    add(Figure.HOLDS, holds);
    numbers.put(Figure.CPUS.name(), cpus);
    numbers.put(Figure.ALLOCATED_CPUS.name(), cpus - free);
  }

  private void addWaits(Fleet fleet, Instant now) {
    Multiset<Wait.Kind> kinds = EnumMultiset.create(Wait.Kind.class);
    Map<Wait.Kind, Long> longest = new EnumMap<>(Wait.Kind.class);
    for (Node node : fleet.table().all()) {
      for (Wait wait : fleet.waits().all(node)) {
        kinds.add(wait.kind());
        longest.merge(wait.kind(), Duration.between(wait.since(), now).toNanos(), Math::max);
      }
    }
    add(Figure.WAITS, kinds);
    longest.forEach((kind, nanos) -> numbers.put(Figure.LONGEST_WAIT.of(kind), Math.max(0, nanos)));
  }

  private <S extends Enum<S>> void add(Figure figure, StateCounts<S> counts, S[] states) {
    for (S state : states) {
      numbers.put(figure.of(state), counts.count(state));
      durations.put(figure.of(state), counts.stays(state).snapshot());
    }
  }

  private <E extends Enum<E>> void add(Figure figure, Multiset<E> members) {
    members.forEachEntry((member, count) -> numbers.put(figure.of(member), (long) count));
  }
}
