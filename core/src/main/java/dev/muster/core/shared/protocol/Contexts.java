package dev.muster.core.shared.protocol;

import static dev.muster.core.shared.protocol.Footprint.listOf;

import com.google.common.base.Suppliers;
import dev.muster.api.Distribution;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.StepContext;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** The views of jobs and steps that plugins get. Host lists are expanded only if they are read. */
public final class Contexts {
  private static final BitSet UNBOUND = new BitSet(0);

  private Contexts() {}

  public static JobContext job(JobOutline outline, NodeSpec node, String clusterName) {
    return new JobView(outline, node, clusterName, hosts(outline.footprint()));
  }

  public static StepContext step(JobContext job, Order.Launch launch, int nodeRank) {
    Distribution distribution = launch.spec().distribution().orElse(Distribution.BLOCK);
    int[] ranks = TaskLayout.ranks(launch.footprint().tasks(), nodeRank, distribution);
    boolean onAllNodes = launch.footprint().hosts().equals(launch.job().footprint().hosts());
    Supplier<HostList> hosts = onAllNodes ? job::nodes : hosts(launch.footprint());
    return new StepView(job, launch, nodeRank, listOf(ranks), hosts, UNBOUND, List::of);
  }

  /** A step that {@link #step} has made, with its CPUs and those of its tasks. */
  public static StepContext bound(StepContext step, BitSet cpus, Supplier<List<BitSet>> ofTasks) {
    StepView view = (StepView) step;
    return new StepView(
        view.job, view.launch, view.nodeRank, view.ranks, view.hosts, cpus, ofTasks);
  }

  private static Supplier<HostList> hosts(Footprint footprint) {
    return Suppliers.memoize(() -> HostList.parse(footprint.hosts()));
  }

  private static OptionalLong counted(int memoryMb) {
    return memoryMb == 0 ? OptionalLong.empty() : OptionalLong.of(memoryMb);
  }

  private record JobView(
      JobOutline outline, NodeSpec node, String clusterName, Supplier<HostList> hosts)
      implements JobContext {
    @Override
    public JobId id() {
      return outline.id();
    }

    @Override
    public int restarts() {
      return outline.restarts();
    }

    @Override
    public Optional<Instant> startTime() {
      return outline.startTime();
    }

    @Override
    public JobSpec spec() {
      return outline.spec();
    }

    @Override
    public HostList nodes() {
      return hosts.get();
    }

    @Override
    public int nodeRank() {
      return outline.footprint().cpus().length == 1 ? 0 : nodes().indexOf(node.name());
    }

    @Override
    public List<Integer> cpusPerNode() {
      return listOf(outline.footprint().cpus());
    }

    @Override
    public List<Integer> tasksPerNode() {
      return listOf(outline.footprint().tasks());
    }

    @Override
    public OptionalLong memoryMb() {
      return counted(outline.footprint().memoryMb()[nodeRank()]);
    }

    @Override
    public List<Resource> resources() {
      return outline.footprint().holding(nodeRank()).resources();
    }

    @Override
    public List<Integer> gpus() {
      return outline.footprint().holding(nodeRank()).gpus();
    }

    @Override
    public String toString() {
      return "job " + id() + " on " + node.name();
    }
  }

  private record StepView(
      JobContext job,
      Order.Launch launch,
      int nodeRank,
      List<Integer> ranks,
      Supplier<HostList> hosts,
      BitSet ofStep,
      Supplier<List<BitSet>> ofTasks)
      implements StepContext {
    @Override
    public StepSpec spec() {
      return launch.spec();
    }

    @Override
    public StepId id() {
      return StepNumber.toId(job.id(), launch.step().number());
    }

    @Override
    public HostList nodes() {
      return hosts.get();
    }

    @Override
    public List<Integer> tasksPerNode() {
      return listOf(launch.footprint().tasks());
    }

    @Override
    public int cpus() {
      return launch.footprint().cpus()[nodeRank];
    }

    @Override
    public BitSet boundCpus() {
      return copy(ofStep);
    }

    @Override
    public BitSet boundCpus(int localRank) {
      return copy(ofStep.isEmpty() ? ofStep : ofTasks.get().get(localRank));
    }

    /** Cloning may trim the original, which other threads read. */
    private static BitSet copy(BitSet cpus) {
      return cpus.get(0, cpus.length());
    }

    @Override
    public List<Integer> gpus() {
      return launch.footprint().holding(nodeRank).gpus();
    }

    @Override
    public OptionalLong memoryMb() {
      return counted(launch.footprint().memoryMb()[nodeRank]);
    }

    @Override
    public String toString() {
      return "step " + id() + " on " + job.node().name();
    }
  }
}
