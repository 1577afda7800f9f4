package dev.muster.core.controller.step;

import com.google.common.primitives.Ints;
import dev.muster.api.Resource;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.protocol.Gpus;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.TaskLayout;
import java.util.BitSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A step's request for some of its job's GPUs. */
final class StepGpus {
  private final StepHost host;
  private final List<Resource> perNode;
  private final List<Resource> perTask;
  private final List<Resource> inAll;

  StepGpus(StepSpec spec, StepHost host) {
    this.host = host;
    this.perNode = gpus(spec.resourcesPerNode());
    this.perTask = gpus(spec.resourcesPerTask());
    this.inAll = gpus(spec.resources());
  }

  /** A step that does not ask sees all of the job's, and keeps none from other steps. */
  boolean isAsked() {
    return !perNode.isEmpty() || !perTask.isEmpty() || !inAll.isEmpty();
  }

  /** How many it spreads over its nodes, of which each needs one; 0 if it does not. */
  int spread() {
    return Ints.saturatedCast(inAll.stream().mapToLong(Resource::count).sum());
  }

  /** The tasks that there are GPUs for on one of so many nodes. */
  long capacity(int jobRank, BitSet taken, int nodes) {
    boolean enough =
        perNode.stream().allMatch(wanted -> free(wanted, jobRank, taken).size() >= wanted.count())
            && inAll.stream()
                .allMatch(
                    wanted ->
                        free(wanted, jobRank, taken).size()
                            >= TaskLayout.part(wanted.count(), 0, nodes));
    return !enough
        ? 0
        : perTask.stream()
            .filter(wanted -> wanted.count() > 0)
            .mapToLong(wanted -> free(wanted, jobRank, taken).size() / wanted.count())
            .min()
            .orElse(Long.MAX_VALUE);
  }

  Holding pick(int jobRank, BitSet taken, int tasks, int rank, int nodes) {
    if (!isAsked()) {
      return host.outline().footprint().holding(jobRank);
    }
    NavigableSet<Integer> picked = new TreeSet<>();
    BiConsumer<Resource, Long> take =
        (wanted, count) -> free(wanted, jobRank, taken).stream().limit(count).forEach(picked::add);
    perNode.forEach(wanted -> take.accept(wanted, wanted.count()));
    perTask.forEach(wanted -> take.accept(wanted, wanted.count() * tasks));
    inAll.forEach(wanted -> take.accept(wanted, TaskLayout.part(wanted.count(), rank, nodes)));
    return new Holding(List.of(), List.copyOf(picked));
  }

  @Override
  public String toString() {
    return Stream.of(perNode, perTask, inAll)
            .flatMap(List::stream)
            .map(Resource::toString)
            .collect(Collectors.joining(" and "))
        + (!perNode.isEmpty() ? " per node" : !perTask.isEmpty() ? " per task" : "");
  }

  private List<Integer> free(Resource wanted, int jobRank, BitSet taken) {
    BitSet suitable = Gpus.meeting(wanted, host.shares().get(jobRank).node().spec());
    suitable.andNot(taken);
    return host.outline().footprint().holding(jobRank).gpus().stream()
        .filter(suitable::get)
        .toList();
  }

  private static List<Resource> gpus(List<Resource> resources) {
    return resources.isEmpty() ? resources : resources.stream().filter(Gpus::isGpu).toList();
  }
}
